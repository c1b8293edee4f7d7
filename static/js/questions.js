// The form of a named decision: adds and removes questions, and counts their options.
(() => {
  const form = document.getElementById("definition");
  const rows = document.getElementById("rows");
  const MOST_LINES = 18;

  let edited = false;
  form.addEventListener("input", () => (edited = true));
  document.getElementById("switch")?.addEventListener("click", (event) => {
    if (edited && !confirm("Switch without saving what you changed?")) event.preventDefault();
  });
  if (!rows) return;

  const describe = (row) => {
    const kind = row.querySelector("select").value;
    const options = row.querySelector("textarea");
    const lines = options.value.split("\n");
    const count = lines.filter((line) => line.trim()).length;
    const noun = kind === "score" ? "level" : "option";
    row.querySelector("[data-count]").textContent = count && kind !== "noul" ? `${count} ${noun}${count > 1 ? "s" : ""}.` : "";
    for (const help of row.querySelectorAll("[data-for]")) help.hidden = help.dataset.for !== kind;
    options.rows = Math.min(MOST_LINES, Math.max(kind === "noul" ? 2 : 4, lines.length + 1));
  };
  [...rows.children].forEach(describe);
  rows.addEventListener("input", ({ target }) => describe(target.closest("fieldset")));

  const adder = form.querySelector("[data-add-question]");
  adder.addEventListener("click", () => {
    const number = Number(rows.lastElementChild?.dataset.number ?? 0) + 1;
    rows.insertAdjacentHTML("beforeend", document.getElementById("spare-row").innerHTML.replaceAll("NUMBER", number));
    describe(rows.lastElementChild);
    rows.lastElementChild.querySelector("input").focus();
  });

  // The server takes an emptied row as removed. It stays in the form, so that the others keep their numbers.
  rows.addEventListener("click", ({ target }) => {
    const row = target.closest("[data-remove-question]")?.closest("fieldset");
    if (!row) return;
    for (const control of row.querySelectorAll("input, textarea")) control.value = "";
    row.hidden = edited = true;
    adder.focus();
  });
})();
