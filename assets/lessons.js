// A clicker's two keys move through a lesson. The server holds the place (pages/teaching/place.py).
(() => {
  const MOVES = { PageDown: "forward", PageUp: "backward" };
  addEventListener("keydown", (event) => {
    const move = MOVES[event.key];
    if (!move || event.ctrlKey || event.metaKey || event.altKey || !document.querySelector(".strip")) return;
    if (event.target.closest?.("textarea, dialog, [role=listbox]")) return;
    // A slider that was just dragged has the focus, and would take the key as its own.
    event.preventDefault();
    event.stopPropagation();
    const { page, session } = window.dash_clientside.filterlab;
    page.forgetProblems();
    if (!event.repeat) session.edit("lesson", move, { each: true });
  }, true);
})();
