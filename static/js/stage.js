// Playback of a run. The server keeps a step for every turn in the page; this only chooses which moment is on show, so a
// live run, a reloaded one and a replay are the same thing. Other scripts follow that moment through "stage:drawn".
(() => {
  const SHARE_SPENT_ASKING = 0.25;
  const stage = document.getElementById("stage");
  const pace = document.getElementById("pace");
  const mode = document.getElementById("mode");
  const catchUp = stage.querySelector('[data-go="newest"]');
  const all = (selector) => [...stage.querySelectorAll(selector)];

  const turnAt = (number) => stage.querySelector(`#turn-${number}.turn`);
  const stepAt = (number) => stage.querySelector(`#step-${number}.step`);
  const steps = stage.getElementsByClassName("step");
  const newest = () => steps.length;
  const status = () => stage.querySelector("#summary").dataset.status;
  const active = () => ["queued", "running"].includes(status());

  let at = { turn: 0, asking: false, since: 0 };
  let playing = true;
  let connected = true;
  let heard = performance.now();

  function show(turn, { asking = false } = {}) {
    const moved = turn !== at.turn;
    at = { turn: Math.min(Math.max(1, turn), newest()), asking, since: performance.now() };
    draw();
    if (moved) reveal(stepAt(at.turn));
  }

  function advance() {
    const wait = Number(pace.value);
    const waited = performance.now() - at.since;
    if (!wait) {
      if (at.turn < newest() || at.asking) show(newest());
    } else if (!at.turn) {
      if (newest()) show(1, { asking: true });
    } else if (!turnAt(at.turn)) {
      at.since = performance.now(); // A turn's time on screen begins when its panels arrive.
    } else if (at.asking) {
      if (turnAt(at.turn)?.matches(".done") && waited >= wait * SHARE_SPENT_ASKING) show(at.turn);
    } else if (at.turn < newest() && waited >= wait * (1 - SHARE_SPENT_ASKING)) {
      show(at.turn + 1, { asking: true });
    }
  }

  function draw() {
    const current = turnAt(at.turn);
    // A turn that is still open shows whatever has arrived.
    const concealed = at.asking && stepAt(at.turn)?.matches(".done");
    const lastAnswered = concealed ? at.turn - 1 : at.turn;
    for (const turn of all(".turn.showing")) turn.classList.toggle("showing", turn === current);
    current?.classList.add("showing");
    current?.classList.toggle("asking", at.asking);
    all(".step").forEach((step, index) => {
      step.ariaCurrent = index + 1 === at.turn ? "step" : null;
      step.classList.toggle("ahead", index + 1 > at.turn);
    });
    stage.classList.toggle("at-end", at.turn >= newest() && !concealed);
    stage.querySelector("#loading-turn").hidden = !at.turn || Boolean(current);
    stage.querySelector("#no-turn").hidden = newest() > 0;
    const answerFiles = drawAnswer(lastAnswered);
    drawControls();
    drawFigures();
    document.dispatchEvent(new CustomEvent("stage:drawn", { detail: { turn: at.turn, lastAnswered, answerFiles } }));
  }

  function drawAnswer(lastAnswered) {
    const found = stage.querySelector("#found");
    const places = JSON.parse(found.dataset.unlisted);
    for (const item of found.querySelectorAll("li")) {
      const turn = Number(item.dataset.turn);
      item.hidden = turn > lastAnswered;
      places.push([turn, item.dataset.file, 1]);
      const fresh = turn === at.turn && !item.hidden;
      if (fresh && !item.matches(".fresh")) reveal(item);
      item.classList.toggle("fresh", fresh);
    }
    const soFar = places.filter(([turn]) => turn <= lastAnswered);
    stage.querySelector("#found-count").textContent = soFar.reduce((sum, [, , count]) => sum + count, 0) || "";
    return new Set(soFar.map(([, file]) => Number(file)));
  }

  function drawControls() {
    const behind = newest() - at.turn;
    const live = connected && playing && active() && behind <= 1;
    const over = !active() && stage.matches(".at-end");
    const name = live ? "Live" : over ? "Ended" : !playing ? "Paused" : !active() ? "Replay" : connected ? "Delayed" : "Offline";
    const place = live ? `turn ${at.turn}` : `turn ${at.turn} of ${newest()}`;
    mode.textContent = newest() ? `${name} · ${place}` : active() ? "Waiting to start" : "Ended";
    mode.classList.toggle("live", live && newest() > 0);
    stage.querySelector('[data-go="toggle"]').textContent = over ? "Replay" : playing ? "Pause" : "Play";
    catchUp.textContent = active() ? "Back to live" : "Skip to the end";
    catchUp.hidden = live || over || !newest() || name === "Offline";
  }

  function drawFigures() {
    const latest = !at.turn || at.turn >= newest();
    const totals = (latest ? stage.querySelector("#summary .figures") : stepAt(at.turn)).dataset;
    const ticking = latest && connected && status() === "running" ? (performance.now() - heard) / 1000 : 0;
    const seconds = Math.round(Number(totals.seconds) + ticking);
    const clock = new Date(seconds * 1000).toISOString().slice(11, 19).replace(/^00:0?|^0/, "");
    for (const [name, text] of Object.entries({ seconds: clock, tokens: totals.tokens, cost: totals.cost })) {
      const figure = stage.querySelector(`[data-figure="${name}"]`);
      if (figure.textContent !== text) figure.textContent = text;
    }
  }

  // Scrolls only the element's own panel. scrollIntoView would move the whole page on a phone.
  function reveal(element) {
    const panel = element?.closest(".steps, .found");
    panel?.scrollTo({
      top: element.offsetTop - (panel.clientHeight - element.offsetHeight) * 0.7,
      left: element.offsetLeft - (panel.clientWidth - element.offsetWidth) / 2,
    });
  }

  function hold(turn = at.turn) {
    playing = false;
    show(turn);
  }

  function play(turn, options) {
    playing = true;
    show(turn, options);
  }

  const actions = {
    back: () => hold(at.turn - 1),
    forward: () => hold(at.turn + 1),
    newest: () => play(newest()),
    replay() {
      if (pace.value === "0") pace.value = "1000";
      play(1, { asking: true });
    },
    toggle() {
      if (!active() && stage.matches(".at-end")) actions.replay();
      else if (playing) hold();
      else play(at.turn);
    },
    fullscreen: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
  };
  // A presenter's clicker sends Page Up and Page Down.
  const keys = { ArrowLeft: "back", PageUp: "back", ArrowRight: "forward", PageDown: "forward", " ": "toggle", Home: "replay", End: "newest", f: "fullscreen" };

  stage.addEventListener("click", ({ target, detail: clicks }) => {
    // What the pointer has pressed gives up the focus, or Space would press it again.
    if (clicks) target.closest("button, summary")?.blur();
    const button = target.closest("[data-go], [data-show]");
    if (button?.dataset.go) actions[button.dataset.go]();
    else if (button) hold(Number(button.dataset.show));
    else if (target.closest(".turns")) hold();
  });
  for (const gesture of ["wheel", "touchmove"]) {
    stage.addEventListener(gesture, ({ target }) => playing && target.closest(".turns, .steps") && hold(), { passive: true });
  }
  document.addEventListener("keydown", (event) => {
    // Space pauses from any of the playback buttons, which Enter presses.
    const takesSpace = "button:not([data-go], [data-show]), summary";
    const ownsKey = event.target.closest("select, dialog") || (event.key === " " && event.target.closest(takesSpace));
    if (!keys[event.key] || ownsKey || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[keys[event.key]]();
  });
  pace.value = localStorage.pace ?? pace.value;
  pace.addEventListener("change", () => {
    localStorage.pace = pace.value;
    pace.blur();
  });
  document.addEventListener("htmx:wsAfterMessage", () => {
    heard = performance.now();
    draw();
  });
  document.addEventListener("stage:loaded", draw);
  for (const name of ["htmx:wsOpen", "htmx:wsClose"]) {
    stage.addEventListener(name, () => {
      connected = name === "htmx:wsOpen";
      drawControls();
    });
  }
  addEventListener("resize", () => reveal(stepAt(at.turn)));

  if (location.hash === "#play") {
    history.replaceState(null, "", location.pathname);
    show(1, { asking: true });
  } else {
    show(newest(), { asking: !stepAt(newest())?.matches(".done") });
  }
  setInterval(() => {
    if (playing) advance();
    drawFigures();
  }, 50);
})();
