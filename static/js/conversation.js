(() => {
  const NEAR_END_PIXELS = 60;
  const RESEND_MILLISECONDS = 2000;
  const NO_REPLY = [0, 502, 503, 504];
  const scroller = document.getElementById("scroller");
  const latest = document.getElementById("latest");
  const composer = document.getElementById("composer");
  const commitment = document.getElementById("commitment");

  // The page follows the newest message until the reader scrolls away.
  let following = true;
  const follow = () => {
    following = true;
    latest.hidden = true;
    scroller.scrollTop = scroller.scrollHeight;
  };
  let lastTop = 0;
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PIXELS;
    if (atEnd || scroller.scrollTop < lastTop) following = atEnd;
    lastTop = scroller.scrollTop;
    latest.hidden = following;
  });
  latest.addEventListener("click", follow);

  const pointAt = (id) => {
    const message = document.getElementById(id);
    if (!message) return false;
    document.querySelector(".pointed")?.classList.remove("pointed");
    message.classList.add("pointed");
    following = false;
    message.scrollIntoView({ block: "start" });
    return true;
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-message]");
    if (link && !event.ctrlKey && !event.metaKey && pointAt(link.dataset.message)) event.preventDefault();
  });
  if (!pointAt(location.hash.slice(1))) follow();

  // An update fills each changed message's place, so a new message needs one made first. It may also bring messages
  // from before this page's first, or more than the page keeps.
  const thread = document.getElementById("thread");
  document.addEventListener("htmx:wsBeforeMessage", ({ detail }) => {
    for (const [, id] of detail.message.matchAll(/<article id="(m\d+)" hx-swap-oob/g)) {
      if (!document.getElementById(id)) thread.append(Object.assign(document.createElement("article"), { id }));
    }
  });
  document.addEventListener("htmx:wsAfterMessage", () => {
    for (const message of [...thread.children]) {
      if (Number(message.id.slice(1)) <= Number(thread.dataset.after)) message.remove();
    }
    while (thread.children.length > Number(thread.dataset.most)) thread.firstElementChild.remove();
  });

  // A live update replaces elements, and must not undo what the reader has opened or sees as chosen.
  let opened = [];
  let chosen = null;
  document.addEventListener("htmx:wsBeforeMessage", () => {
    opened = [...document.querySelectorAll("details[id][open]")].map((details) => details.id);
    chosen = commitment.hidden ? null : commitment.value;
  });
  document.addEventListener("htmx:wsAfterMessage", () => {
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    // Out of sight, the picker follows the newest. In sight, no other takes the place of one that has closed.
    if (chosen === null) commitment.selectedIndex = 0;
    else commitment.value = [...commitment.options].some(({ value }) => value === chosen) ? chosen : "";
    if (following) follow();
    // A name that was changed or erased must leave the tab too.
    document.title = `${document.querySelector("#heading h1").firstChild.data.trim()} · Meshsite`;
  });

  if (!composer) return;
  const { mode, text } = composer.elements;
  const setMode = (name) => {
    mode.value = name;
    const { hint, who } = composer.querySelector("[name=mode]:checked").dataset;
    text.placeholder = hint;
    document.getElementById("who")?.replaceChildren(who ?? "");
    for (const part of composer.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(name);
  };
  setMode(mode.value);
  composer.addEventListener("change", (event) => event.target.name === "mode" && setMode(mode.value));

  // What is sent leaves the box at once and waits in the outbox, so typing can go on. Lines go one at a time, and
  // sending.js keeps a request's key until its reply arrives, so one sent again after a lost reply is posted once.
  const outbox = document.getElementById("outbox");
  const deliver = async (line, values) => {
    let status = 0;
    let posted = false;
    line.addEventListener("posted", () => (posted = true));
    line.addEventListener("htmx:afterRequest", ({ detail }) => (status = detail.xhr.status));
    line.addEventListener("htmx:sendError", (event) => event.stopPropagation());
    for (;;) {
      await htmx.ajax("POST", composer.action, { source: line, target: "#refusal", values }).catch(() => {});
      if (!NO_REPLY.includes(status)) return posted;
      line.textContent = `No reply yet, still trying: ${values.text}`;
      await new Promise((resolve) => setTimeout(resolve, RESEND_MILLISECONDS));
    }
  };
  let earlierSends = Promise.resolve();
  const send = (values, whenRefused) => {
    const line = Object.assign(document.createElement("p"), { textContent: `Sending: ${values.text}` });
    outbox.append(line);
    earlierSends = earlierSends.then(async () => {
      const posted = await deliver(line, values);
      line.remove();
      if (posted) follow();
      else whenRefused?.();
    });
  };
  addEventListener("beforeunload", (event) => outbox.isConnected && outbox.children.length && event.preventDefault());

  composer.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(composer));
    if (!values.text.trim() && values.mode !== "run") return;
    text.value = "";
    setMode("say");
    send(values, () => {
      if (!text.value) setMode(values.mode);
      text.value = [values.text, text.value].filter(Boolean).join("\n");
    });
  });
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  document.querySelector(".samples")?.addEventListener("click", ({ target, detail: clicks }) => {
    if (target.dataset.text && clicks < 2) send({ ...target.dataset, commitment: commitment.value });
  });
})();
