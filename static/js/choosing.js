// Lets a form take dropped or chosen files, and sends them with it. It fires "picked" on the form when they change.
import { Picker, TooMuch } from "./picked.js";

const [drop, chosen, sent] = ["drop", "chosen", "sent"].map((id) => document.getElementById(id));
export const form = drop.closest("form");
const picker = new Picker(JSON.parse(drop.closest("[data-rules]").dataset.rules));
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
  chosen.scrollIntoView({ block: "nearest" });
  form.dispatchEvent(new Event("picked"));
}

form.addEventListener("change", ({ target }) => target.type === "file" && pick(picker.fromInput(target)));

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

// A request from a part of the form, such as the estimate, gets only the names and sizes.
form.addEventListener("htmx:configRequest", ({ detail, target }) => {
  if (!picked || form.elements.source.value !== "upload") return;
  const sending = target === form;
  if (picked.manifest && !(sending && picked.isZip)) detail.formData.set("manifest", JSON.stringify(picked.manifest));
  if (sending) detail.formData.set("upload", picked.body, picked.name);
});
form.addEventListener("htmx:xhr:progress", ({ detail, target }) => {
  if (target === form) Object.assign(sent, { hidden: false, max: detail.total || 1, value: detail.loaded });
});
form.addEventListener("htmx:afterRequest", ({ target }) => target === form && (sent.hidden = true));
