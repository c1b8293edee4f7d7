// The browser's half of "every action happens once". The server's half is agents/web/once.py.
(() => {
  // The server acts once on requests with the same key and contents. An address keeps its key until a reply arrives,
  // and for good if that reply leads to another page.
  const keys = new Map();
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.verb !== "post") return;
    if (!keys.has(detail.path)) keys.set(detail.path, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    detail.headers["Idempotency-Key"] ??= keys.get(detail.path);
  });
  document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
    const answered = requestConfig.verb === "post" && xhr.status < 400;
    if (answered && !xhr.getResponseHeader("HX-Redirect")) keys.delete(requestConfig.path);
  });

  // Unless hx-sync says otherwise, htmx would queue a second press and send it after the reply, as a new action.
  const awaitingReply = new WeakSet();
  document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
    awaitingReply.add(elt);
    xhr.addEventListener("loadend", () => awaitingReply.delete(elt));
  });
  document.addEventListener("htmx:confirm", (event) => {
    const { elt, verb } = event.detail;
    if (verb === "post" && awaitingReply.has(elt) && !elt.closest("[hx-sync]")) event.preventDefault();
  });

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

  // Sending a plain form again abandons the first reply, with any cookie that signs the person in. A page cannot tell
  // that its load was stopped, so the form is held back only for a while.
  const HOLD_MS = 5000;
  let last = null;
  addEventListener("submit", (event) => {
    const { target: form, submitter, timeStamp } = event;
    if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
    const repeated = last?.form === form && last.submitter === submitter && timeStamp - last.timeStamp < HOLD_MS;
    if (repeated) event.preventDefault();
    else last = { form, submitter, timeStamp };
  });
  addEventListener("input", () => (last = null));
})();
