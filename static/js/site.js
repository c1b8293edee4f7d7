// What every page shares. Pages ask for things by data attribute, as the Content-Security-Policy allows no inline script.
(() => {
  const NOT_ALLOWED = 4403;
  const TRY_AGAIN = 1013;
  const connection = document.getElementById("connection");
  const say = (text) => {
    connection.textContent = text;
    connection.hidden = !text;
  };

  // When access ends, nothing of the page stays on the screen. The reload lets the server say why.
  const emptyPage = () => {
    document.body.replaceChildren();
    location.reload();
  };
  // A refused handshake looks like any dropped connection, so the page's own address is asked.
  const checkAccess = async () => {
    const reply = await fetch(location.href, { method: "HEAD", redirect: "manual" }).catch(() => null);
    if (reply?.type === "opaqueredirect" || [403, 404, 410].includes(reply?.status)) emptyPage();
  };

  let leaving = false;
  addEventListener("pagehide", () => (leaving = true));
  htmx.config.wsReconnectDelay = (attempt) => Math.min(500 * 2 ** attempt, 4000);
  htmx.createWebSocket = (url) => {
    const socket = new WebSocket(url);
    let opened = false;
    socket.addEventListener("open", () => {
      opened = true;
      say("");
    });
    socket.addEventListener("close", (event) => {
      if (leaving) return;
      if (event.code === NOT_ALLOWED) return emptyPage();
      if (!opened) checkAccess();
      say("The connection dropped. Reconnecting; nothing is lost.");
      // htmx gives up after a normal close, which is how daphne and proxies end a socket that has been open for long.
      Object.defineProperty(event, "code", { value: TRY_AGAIN });
    });
    return socket;
  };
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  // The server acts once on requests with the same key and contents. An element keeps its key until a reply arrives.
  const keys = new WeakMap();
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (!keys.has(detail.elt)) keys.set(detail.elt, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    detail.headers["Idempotency-Key"] = keys.get(detail.elt);
  });
  document.addEventListener("htmx:beforeOnLoad", ({ detail }) => detail.xhr.status < 400 && keys.delete(detail.elt));

  // The second click of a double click can land on what the first one brought up, which the server cannot tell.
  document.addEventListener(
    "click",
    (event) => {
      const button = event.target.closest("button");
      const sends = button && (button.matches("[hx-post]") || (button.form && button.type === "submit"));
      if (!sends || event.detail < 2) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );

  htmx.onLoad((element) => {
    for (const time of element.querySelectorAll?.("time[data-local]") ?? []) {
      const date = new Date(time.dateTime);
      const timeStyle = time.dataset.local === "second" ? "medium" : "short";
      time.textContent = date.toLocaleString([], { dateStyle: "medium", timeStyle });
      time.title = date.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
    }
  });

  document.addEventListener("htmx:sendError", () => say("No reply came from the server. It is safe to send that again."));
  document.addEventListener("htmx:responseError", ({ detail }) => {
    say(`The server refused that (${detail.xhr.status}).`);
    if ([403, 404].includes(detail.xhr.status)) checkAccess();
  });
  document.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && say(""));

  document.addEventListener("submit", (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  // A link that does not fit in the masthead wraps out of sight, where the keyboard must not reach it either.
  for (const row of document.querySelectorAll("[data-one-row]")) {
    new ResizeObserver(() => {
      for (const link of row.children) link.inert = link.offsetTop > row.firstElementChild.offsetTop;
    }).observe(row);
  }

  // <button data-copy="id"> copies that element's text. Without HTTPS there is no clipboard, so it is selected.
  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  });
})();
