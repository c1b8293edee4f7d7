// Colours the map of a finder's folder for the moment of the run that is on show.
(() => {
  const map = document.getElementById("map");
  const tiles = [...map.children];
  const names = tiles.map((tile) => tile.title);
  const openedFiles = new Map();
  let drawnMoment = "";
  tiles.forEach((tile, index) => {
    tile.href = `documents/${index + 1}/`;
    tile.dataset.document = "";
  });

  document.addEventListener("stage:drawn", ({ detail: { turn, lastAnswered, answerFiles } }) => {
    // Each update lists only the files that changed.
    const changes = map.parentElement.querySelector("#opened-files").dataset;
    for (const [number, opened, split, refused, reason] of JSON.parse(changes.files)) {
      openedFiles.set(number, { opened, split, refused });
      if (reason) tiles[number - 1].title = `${names[number - 1]}: ${reason}`;
    }
    // Most updates change nothing here, and a large map takes long to go through.
    const moment = [turn, lastAnswered, answerFiles.size].join();
    if (changes.files === "[]" && moment === drawnMoment) return;
    [changes.files, drawnMoment] = ["[]", moment];

    const counts = { read: 0, refused: 0, unopened: 0 };
    tiles.forEach((tile, index) => {
      const { opened = Infinity, split, refused } = openedFiles.get(index + 1) ?? {};
      const state = opened > lastAnswered ? "unopened" : refused ? "refused" : "read";
      counts[state] += 1;
      if (tile.dataset.shown !== state) tile.dataset.shown = state;
      tile.classList.toggle("holds-answer", answerFiles.has(index + 1));
      tile.classList.toggle("current", lastAnswered === turn && [opened, split].includes(turn));
    });
    const current = map.querySelector(".current");
    if (current) map.scrollTo({ top: current.offsetTop - map.clientHeight / 2 });
    for (const count of document.querySelectorAll("[data-count]")) count.textContent = counts[count.dataset.count].toLocaleString("en");
  });
})();
