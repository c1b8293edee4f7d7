import { form } from "./choosing.js";

const estimate = () => htmx.trigger("#estimate", "estimate");

function followFinder() {
  const threshold = JSON.parse(form.dataset.finishThresholds)[form.elements.finder.value];
  const radios = [...form.elements.finish_threshold];
  for (const radio of radios) radio.checked = Number(radio.value) === threshold;
  const note = document.getElementById("own-threshold");
  note.textContent = `With neither chosen, the finder's own finish threshold of ${threshold} applies.`;
  note.hidden = radios.some((radio) => radio.checked);
}

form.addEventListener("picked", estimate);
form.addEventListener("change", ({ target }) => {
  if (target.type === "file") return;
  if (target.name === "source") form.elements.pdf.checked = target.value !== "demo";
  if (target.name === "finder") followFinder();
  estimate();
});
followFinder();
