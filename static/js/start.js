import { Picker, TooMuch } from "./picked.js";

const form = document.getElementById("start");
const [drop, chosen, estimate, sent] = ["drop", "chosen", "estimate", "sent"].map((id) => document.getElementById(id));
const picker = new Picker(JSON.parse(form.dataset.rules));
let picked = null;

async function pick(picking) {
  form.elements.source.value = "upload";
  try {
    picked = await picking;
    const count = picked.manifest?.length;
    chosen.textContent = count ? `${picked.name}: ${count.toLocaleString("en")} file${count === 1 ? "" : "s"}` : picked.name;
  } catch (error) {
    picked = null;
    chosen.textContent = error instanceof TooMuch ? `⊘ ${error.message}` : "⊘ The browser could not read that folder.";
  }
  htmx.trigger(estimate, "estimate");
}

function followFinder() {
  const threshold = JSON.parse(form.dataset.finishThresholds)[form.elements.finder.value];
  const radios = [...form.elements.finish_threshold];
  for (const radio of radios) radio.checked = Number(radio.value) === threshold;
  const note = document.getElementById("own-threshold");
  note.textContent = `With neither chosen, the finder's own finish threshold of ${threshold} applies.`;
  note.hidden = radios.some((radio) => radio.checked);
}

form.addEventListener("change", ({ target }) => {
  if (target.type === "file") return pick(picker.fromInput(target));
  if (target.name === "source") form.elements.pdf.checked = target.value !== "demo";
  if (target.name === "finder") followFinder();
  htmx.trigger(estimate, "estimate");
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  drop.classList.add("over");
});
document.addEventListener("dragleave", () => drop.classList.remove("over"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  pick(picker.fromDrop(event.dataTransfer));
});

form.addEventListener("htmx:configRequest", ({ detail, target }) => {
  if (!picked || form.elements.source.value !== "upload") return;
  const starting = target === form;
  if (picked.manifest && !(starting && picked.isZip)) detail.formData.set("manifest", JSON.stringify(picked.manifest));
  if (starting) detail.formData.set("upload", picked.body, picked.name);
});
form.addEventListener("htmx:xhr:progress", ({ detail, target }) => {
  if (target === form) Object.assign(sent, { hidden: false, max: detail.total || 1, value: detail.loaded });
});
form.addEventListener("htmx:afterRequest", ({ target }) => target === form && (sent.hidden = true));
followFinder();
