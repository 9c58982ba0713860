// Plays and steps the page's time control (pages/shared/player.py). The server holds the position.
(() => {
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});
  const KEYS = { ArrowLeft: -1, ArrowRight: 1 }, POLL_MS = 4;
  const TAKES_KEYS = "input, textarea, select, dialog, [role=slider], [role=listbox], [role=option], .mathematics";
  const player = () => document.querySelector(".player");
  const left = () => Number(document.querySelector('[data-live="time.left"]').textContent);
  const drawing = () => "busy" in document.body.dataset || document.querySelector(".dash-graph--pending");
  const move = (by) => lab.session.edit("time", { by }, { each: true });
  let timer = null;

  function pause() {
    clearTimeout(timer);
    timer = null;
    document.querySelector('[data-player="play"]')?.setAttribute("aria-pressed", "false");
  }

  function play() {
    const path = location.pathname;
    let due = 0;
    // The next frame is asked for only when the last is drawn, so a slow machine plays slower.
    function frame() {
      if (!player() || location.pathname !== path) return pause();
      timer = setTimeout(frame, POLL_MS);
      if (performance.now() < due || drawing()) return;
      if (due && !left()) return pause();
      due = performance.now() + Number(player().dataset.pace);
      if (left()) move(Number(player().dataset.stride));
      else lab.session.edit("time", 1);
    }
    document.querySelector('[data-player="play"]').setAttribute("aria-pressed", "true");
    frame();
  }

  function press(name, by = name === "back" ? -1 : 1) {
    const playing = timer !== null;
    pause();
    if (name !== "play") move(by);
    else if (!playing) play();
  }

  addEventListener("click", ({ target }) => target.dataset?.player && press(target.dataset.player));
  addEventListener("pointerdown", ({ target }) => target.closest?.(".dash-slider-container") && pause(), true);
  addEventListener("keydown", (event) => {
    const { key, target, shiftKey } = event;
    if (!player() || event.ctrlKey || event.metaKey || event.altKey || target.closest?.(TAKES_KEYS)) return;
    if (key in KEYS) press("step", KEYS[key] * (shiftKey ? 10 : 1));
    else if (key === " " && !target.closest?.("button, summary, a")) press("play");
    else return;
    event.preventDefault();
  });
})();
