// Switches the tree on and off, joins its boxes with lines, and brings the turn's own move into view. The server sends
// the boxes with each turn's panels.
(() => {
  const stage = document.getElementById("stage");
  const button = stage.querySelector("[data-tree]");
  // A finder's page begins without the tree and any other with it, so each has its own remembered choice.
  const remembered = `tree-by-default-${stage.matches(".with-tree")}`;
  const middle = (box) => box.top + box.height / 2;
  const resizing = new ResizeObserver(([{ target }]) => drawLines(target));
  let onShow;

  function set(on) {
    stage.classList.toggle("with-tree", on);
    button.ariaPressed = on;
    follow();
  }

  function toggle() {
    localStorage[remembered] = !stage.matches(".with-tree");
    set(localStorage[remembered] === "true");
  }

  // Once for each tree, so that someone who has scrolled it is left where they are.
  function follow() {
    const tree = stage.querySelector(".with-tree .turn.showing .tree");
    if (tree === onShow) return;
    onShow = tree;
    resizing.disconnect();
    if (!tree) return;
    resizing.observe(tree);
    reveal([".in-answer.judged-now", ".taken-now", ".offered-now"].map((one) => tree.querySelector(one)).find(Boolean));
  }

  function reveal(node) {
    if (!node) return;
    const panel = node.closest(".scroller");
    const [inner, outer] = [node, panel].map((element) => element.getBoundingClientRect());
    panel.scrollBy({ top: middle(inner) - middle(outer), left: Math.max(inner.right + 20 - outer.right, Math.min(0, inner.left - outer.left)) });
  }

  // A branch is joined to its parent by a curve if it stands beside it, and by an elbow if it stands below.
  function drawLines(tree) {
    const svg = tree.querySelector("svg");
    const { left, top } = tree.getBoundingClientRect();
    const boxOf = (branch) => branch.firstElementChild.getBoundingClientRect();
    const lines = [...tree.querySelectorAll("ul > .branch")].map((branch) => {
      const [from, to] = [boxOf(branch.parentElement.parentElement), boxOf(branch)];
      const [bend, y] = [(from.right + to.left) / 2, middle(to)];
      const way = to.left > from.right ? `${from.right} ${middle(from)} C ${bend} ${middle(from)} ${bend} ${y}` : `${(from.left + to.left) / 2} ${from.bottom} V ${y} L`;
      const line = document.createElementNS(svg.namespaceURI, "path");
      line.setAttribute("d", `M ${way} ${to.left} ${y}`);
      line.setAttribute("transform", `translate(${-left} ${-top})`);
      line.classList.add(...[...branch.classList].filter((name) => name !== "branch"));
      line.classList.toggle("decided-now", branch.firstElementChild.matches(".taken-now, .judged-now"));
      return line;
    });
    // The heavier lines are drawn last, over those that they share a stretch with.
    svg.replaceChildren(...lines.sort((one, other) => one.classList.length - other.classList.length));
  }

  button.addEventListener("click", toggle);
  document.addEventListener("keydown", (event) => {
    if (event.key === "t" && !event.target.closest("select, dialog") && !event.altKey && !event.ctrlKey && !event.metaKey) toggle();
  });
  document.addEventListener("stage:drawn", follow);
  set((localStorage[remembered] ?? String(stage.matches(".with-tree"))) === "true");
})();
