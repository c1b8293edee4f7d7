// What every page shares. Pages ask for things by data attribute, as the Content-Security-Policy allows no inline script.
(() => {
  const NOT_ALLOWED = 4403;
  const TRY_AGAIN = 1013;
  const connection = document.getElementById("connection");
  // A warning stays until the address that it is about answers again, so that a poll cannot wipe it.
  const say = (text, address) => {
    Object.assign(connection, { textContent: text, hidden: false }).dataset.address = address;
  };
  const takeBack = (address) => {
    if (connection.dataset.address === address) connection.hidden = true;
  };

  // When access ends, nothing of the page stays on the screen. The reload lets the server say why.
  const emptyPage = () => {
    document.documentElement.hidden = true; // Hidden and not removed, since a page's timers run until the reload.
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
      takeBack("socket");
    });
    socket.addEventListener("close", (event) => {
      if (leaving) return;
      if (event.code === NOT_ALLOWED) return emptyPage();
      if (!opened) checkAccess();
      say("The connection dropped. Reconnecting; nothing is lost.", "socket");
      // htmx gives up after a normal close, which is how daphne and proxies end a socket that has been open for long.
      Object.defineProperty(event, "code", { value: TRY_AGAIN });
    });
    return socket;
  };
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  htmx.onLoad((element) => {
    for (const time of element.querySelectorAll?.("time[data-local]") ?? []) {
      const date = new Date(time.dateTime);
      const timeStyle = time.dataset.local === "second" ? "medium" : "short";
      time.textContent = date.toLocaleString([], { dateStyle: "medium", timeStyle });
      time.title = date.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
    }
  });

  const noReply = ({ verb }) => `No reply came from the server.${verb === "post" ? " It is safe to send that again." : ""}`;
  document.addEventListener("htmx:sendError", ({ detail: { requestConfig } }) => say(noReply(requestConfig), requestConfig.path));
  document.addEventListener("htmx:responseError", ({ detail: { xhr, requestConfig } }) => {
    const reason = new DOMParser().parseFromString(xhr.responseText, "text/html").getElementById("explanation")?.textContent;
    const fromProxy = [502, 504].includes(xhr.status);
    say(fromProxy ? noReply(requestConfig) : (reason ?? `The server refused that (${xhr.status}).`), requestConfig.path);
    if ([403, 404].includes(xhr.status)) checkAccess();
  });
  document.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && takeBack(detail.requestConfig.path));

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
