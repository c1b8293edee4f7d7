(() => {
  // A control names its own keys in aria-keyshortcuts. A held key must not label decisions that nobody has read.
  document.addEventListener("keydown", (event) => {
    const typing = event.target.closest("input, select, textarea");
    if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !/^\w$/.test(event.key)) return;
    document.querySelector(`[aria-keyshortcuts~="${event.key.toLowerCase()}"]`)?.click();
  });

  // With many options, typing narrows the list. Nothing is marked until a key says so, so a stray Enter labels nothing.
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();
  const found = () => [...document.querySelectorAll("#found > :not([hidden])")];
  const mark = (box, option) => {
    document.querySelector("#found > [aria-selected]")?.removeAttribute("aria-selected");
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    box.setAttribute("aria-activedescendant", option?.id ?? "");
  };
  // From the best match down: the whole name, its start, the starts of its words, anywhere in it, and in its meaning.
  const rank = (option, typed) => {
    const [name, all, words] = [plain(option.dataset.name), plain(option.textContent), typed.split(" ")];
    const has = (text, before = "") => words.every((word) => text.includes(before + word));
    return typed ? [name === typed, name.startsWith(typed), has(` ${name}`, " "), has(name), has(all)].indexOf(true) : 0;
  };
  document.addEventListener("input", ({ target }) => {
    if (target.id !== "find-option") return;
    const [list, typed] = [document.getElementById("found"), plain(target.value)];
    const ranked = [...list.children].map((option) => [rank(option, typed), option]);
    ranked.sort(([a, first], [b, second]) => a - b || first.dataset.place - second.dataset.place);
    list.append(...ranked.map(([place, option]) => Object.assign(option, { hidden: place < 0 })));
    list.scrollTop = 0;
    document.getElementById("none-found").hidden = found().length > 0;
    mark(target, typed ? found()[0] : null);
  });
  document.addEventListener("keydown", (event) => {
    const box = document.getElementById("find-option");
    if (!box || event.isComposing) return;
    const [options, marked] = [found(), document.querySelector("#found > [aria-selected]")];
    const move = (by) => mark(box, options[Math.max(0, Math.min(options.length - 1, options.indexOf(marked) + by))]);
    const inBox = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      Enter: () => event.repeat || marked?.click(),
      Escape: () => box.form.focus(),
    };
    const action = (event.target === box ? inBox : { "/": () => box.focus() })[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });

  document.addEventListener("change", ({ target }) => target.closest("[data-submit-on-change]")?.requestSubmit());

  // A form that waits on a model is sent once, however often its button is pressed meanwhile.
  document.addEventListener("submit", (event) => {
    if (!event.target.matches("[data-busy]")) return;
    if (event.target.classList.contains("waiting")) event.preventDefault();
    event.target.classList.add("waiting");
  });
  addEventListener("pageshow", () => document.querySelector(".waiting")?.classList.remove("waiting"));
})();
