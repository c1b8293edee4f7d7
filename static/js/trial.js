// Says so when the trial on the page is of a wording, or of sentences, that have been changed since.
(() => {
  const trial = document.getElementById("trial");
  const outdated = document.getElementById("outdated");
  const TRIED = ["objective", "conditions", "topic", "threshold", "sentences", "agent"];
  const typed = () => JSON.stringify(TRIED.map((name) => document.getElementById(`id_${name}`).value));
  let tried;
  const compare = () => (outdated.hidden = !trial.querySelector(".tried") || typed() === tried);
  document.addEventListener("htmx:beforeSend", () => {
    tried = typed();
    trial.replaceChildren();
    compare();
  });
  document.addEventListener("htmx:afterSwap", compare);
  document.addEventListener("input", compare);
})();
