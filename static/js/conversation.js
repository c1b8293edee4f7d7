(() => {
  const NEAR_END_PIXELS = 60;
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

  // A live update replaces elements, and must not undo what the reader has opened or chosen.
  let opened = [];
  let chosen = null;
  commitment.addEventListener("change", () => (chosen = commitment.value));
  document.addEventListener("htmx:wsBeforeMessage", () => {
    opened = [...document.querySelectorAll("details[id][open]")].map((details) => details.id);
  });
  document.addEventListener("htmx:wsAfterMessage", () => {
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    commitment.selectedIndex = Math.max(0, [...commitment.options].findIndex((option) => option.value === chosen));
    if (following) follow();
  });

  if (!composer) return;
  const { mode, author, text } = composer.elements;
  const setMode = (name) => {
    mode.value = name;
    const { hint, who } = composer.querySelector("[name=mode]:checked").dataset;
    text.placeholder = hint;
    document.getElementById("who").textContent = who ?? "";
    for (const part of composer.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(name);
  };
  setMode(mode.value);
  composer.addEventListener("change", (event) => event.target.name === "mode" && setMode(mode.value));

  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    composer.requestSubmit();
  });
  composer.querySelector(".samples").addEventListener("click", ({ target }) => {
    if (!target.dataset.text) return;
    setMode(target.dataset.mode);
    author.value = target.dataset.author;
    text.value = target.dataset.text;
    composer.requestSubmit();
  });

  let sent = {};
  composer.addEventListener("htmx:beforeRequest", () => (sent = { text: text.value, mode: mode.value }));
  composer.addEventListener("posted", () => {
    // What was typed while the request was on its way stays.
    if (text.value === sent.text && mode.value === sent.mode) {
      text.value = "";
      setMode("say");
    }
    const speakers = document.getElementById("speakers");
    if (![...speakers.options].some((option) => option.value === author.value)) speakers.append(new Option("", author.value));
    follow();
  });
})();
