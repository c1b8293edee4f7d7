// Keeps the result's slider and its number in step.
(() => {
  const slider = document.getElementById("threshold");
  const number = document.getElementById("exact-threshold");
  slider.addEventListener("input", () => (number.value = slider.valueAsNumber.toFixed(2)));
  number.addEventListener("input", () => number.value && (slider.value = number.value));
})();
