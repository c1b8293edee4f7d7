// Keeps the panels of the turns near the one on show in the page: it fetches those that are missing or out of date,
// and drops those that are far away.
(() => {
  const KEPT_EITHER_SIDE = 5;
  const RETRY_MS = 2000;
  const turns = document.querySelector(".turns");
  const revisionOf = (id) => Number(document.getElementById(id)?.dataset.revision ?? -1);
  const outOfDate = (number) => revisionOf(`turn-${number}`) < revisionOf(`step-${number}`);
  let onShow = 0;
  let fetching = false;

  async function fetchNext() {
    const number = [onShow, onShow + 1, onShow - 1].find(outOfDate);
    if (fetching || !number) return;
    fetching = true;
    const before = revisionOf(`turn-${number}`);
    // The reply takes its place by its id. site.js tells the viewer if there is none.
    await htmx.ajax("GET", `turns/${number}/`, { source: turns, swap: "none" }).catch(() => {});
    if (revisionOf(`turn-${number}`) === before) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    fetching = false;
    document.dispatchEvent(new CustomEvent("stage:loaded"));
  }

  document.addEventListener("stage:drawn", ({ detail }) => {
    onShow = detail.turn;
    for (const turn of turns.querySelectorAll(".turn")) {
      if (Math.abs(turn.dataset.turn - onShow) <= KEPT_EITHER_SIDE) continue;
      turn.replaceWith(Object.assign(document.createElement("article"), { id: turn.id, hidden: true }));
    }
    fetchNext();
  });
})();
