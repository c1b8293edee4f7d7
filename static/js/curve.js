// Draws the chart of finds only as far as the moment of the run that is on show.
document.addEventListener("stage:drawn", ({ detail: { lastAnswered } }) => {
  const totals = document.querySelector("#curve [data-curve-totals]");
  if (!totals) return;
  totals.textContent = "";
  for (const segment of document.querySelectorAll("#curve [data-turn]")) {
    const ahead = Number(segment.dataset.turn) > lastAnswered;
    segment.classList.toggle("ahead", ahead);
    if (!ahead) totals.textContent = segment.dataset.totals;
  }
});
