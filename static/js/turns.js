// Keeps the panels of the turns near the one on show in the page: it fetches those that are missing or out of date,
// and drops those that are far away.
(() => {
  const KEPT_EITHER_SIDE = 5;
  // A large turn changes with each of its many calls, and a fetch may fail, so each turn rests between fetches.
  const REST_MS = 1500;
  const resting = new Set();
  const turns = document.querySelector(".turns");
  const revisionOf = (id) => Number(document.getElementById(id)?.dataset.revision ?? -1);
  const outOfDate = (number) => revisionOf(`turn-${number}`) < revisionOf(`step-${number}`);
  let onShow = 0;
  let fetching = false;

  async function fetchNext() {
    const number = [onShow, onShow + 1, onShow - 1].find((one) => outOfDate(one) && !resting.has(one));
    if (fetching || !number) return;
    fetching = true;
    // The reply takes its place by its id. site.js tells the viewer if there is none.
    await htmx.ajax("GET", `turns/${number}/`, { source: turns, swap: "none" }).catch(() => {});
    fetching = false;
    resting.add(number);
    setTimeout(() => resting.delete(number) && fetchNext(), REST_MS);
    document.dispatchEvent(new CustomEvent("stage:loaded"));
  }

  document.addEventListener("stage:drawn", ({ detail }) => {
    onShow = detail.turn;
    for (const turn of turns.querySelectorAll(".turn")) {
      if (Math.abs(turn.dataset.turn - onShow) <= KEPT_EITHER_SIDE) continue;
      resting.delete(Number(turn.dataset.turn));
      turn.replaceWith(Object.assign(document.createElement("article"), { id: turn.id, hidden: true }));
    }
    fetchNext();
  });
})();
