// How this screen shows the pages: light or dark, and presenter mode. It belongs to the browser,
// not to the experiment, so a link does not carry it. The server fits each figure to it.
(() => {
  const DESK_PX = 13, QUIET_MS = 150;
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});
  const root = document.documentElement, system = matchMedia("(prefers-color-scheme: dark)");
  const is = (name) => root.classList.contains(name);
  // A browser may refuse storage. The choice then lasts until a reload.
  const stored = (use) => { try { return use(); } catch { return null; } };
  const chosenTheme = () => stored(() => localStorage.getItem("filterlab-theme"));
  let sent = "", quiet;

  function look() {
    return {
      dark: is("dark"), presenting: is("presenting"),
      scale: parseFloat(getComputedStyle(root).fontSize) / DESK_PX,
      width: document.querySelector(".plot")?.clientWidth ?? 0,
      height: (is("presenting") && document.querySelector(".plot")?.clientHeight) || 0,
    };
  }

  function refresh() {
    for (const button of document.querySelectorAll("[data-look]")) button.ariaPressed = is(button.dataset.look);
    if (sent && JSON.stringify(look()) !== sent) lab.session.ask();
  }

  addEventListener("click", ({ target }) => {
    if (target.id === "full-screen") root.requestFullscreen?.().catch(() => {});
    const name = target.dataset?.look;
    if (!name) return;
    const on = root.classList.toggle(name);
    if (name === "dark") stored(() => localStorage.setItem("filterlab-theme", on ? "dark" : "light"));
    if (name === "presenting") {
      stored(() => sessionStorage.setItem("filterlab-presenting", on));
      (on ? root.requestFullscreen?.() : document.exitFullscreen?.())?.catch(() => {});
    }
    refresh();
  });

  function followSystem() {
    root.classList.toggle("dark", chosenTheme() ? chosenTheme() === "dark" : system.matches);
    refresh();
  }
  system.addEventListener("change", followSystem);
  root.classList.toggle("presenting", stored(() => sessionStorage.getItem("filterlab-presenting")) === "true");
  followSystem();

  const resized = new ResizeObserver(() => {
    clearTimeout(quiet);
    root.dataset.resizing = ""; // the figure has yet to follow
    quiet = setTimeout(() => {
      refresh();
      delete root.dataset.resizing;
    }, QUIET_MS);
  });

  lab.look = () => {
    if (!sent) {
      refresh();
      resized.observe(document.querySelector(".plot"));
    }
    sent = JSON.stringify(look());
    return JSON.parse(sent);
  };
})();
