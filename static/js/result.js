// Keeps the result's slider and its number in step, and warns under the floor, where the list is incomplete.
(() => {
  const slider = document.getElementById("threshold");
  const number = document.getElementById("exact-threshold");
  slider.addEventListener("input", () => (number.value = slider.valueAsNumber.toFixed(2)));
  number.addEventListener("input", () => number.value && (slider.value = number.value));

  const note = document.getElementById("floor");
  if (!note) return;
  const warn = () => {
    const under = note.classList.toggle("under", number.valueAsNumber < Number(note.dataset.floor));
    document.getElementById("under-floor").hidden = !under;
  };
  for (const input of [slider, number]) input.addEventListener("input", warn);
  warn();
})();
