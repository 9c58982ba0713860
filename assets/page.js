// Puts a reply on the page: regions of Dash components, the widgets' values, and live text.
(() => {
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const LAYOUTS = { editor: ".editor", strip: ".strip", question: ".question", shelf: ".shelf", pins: ".pins:first-child" };
  const shown = {};
  const known = new Map(); // what each widget holds, as JSON; any other value is the user's edit
  let texts = {}, problems = {}, focused = null;

  function show(reply, waiting) {
    texts = reply.texts;
    Object.assign(problems, reply.problems);
    for (const [id, { fingerprint, children }] of Object.entries(reply.regions)) {
      shown[id] = fingerprint;
      const region = document.getElementById(id);
      if (region.contains(document.activeElement)) focused = selector(document.activeElement);
      for (const widget of widgetsIn(children)) {
        const name = widget.id.widget;
        // Text that was refused stays in its box, beside the reason.
        if (problems[name] && widget.debounce && known.has(name)) widget.value = JSON.parse(known.get(name));
        changed(name, widget.value);
      }
      setProps(id, { children });
      if (id === "dialog") region[Array.isArray(children) ? "close" : "showModal"]();
    }
    for (const [widget, value] of Object.entries(reply.values)) {
      const element = document.getElementById(JSON.stringify({ widget }));
      if (!element || waiting.has(widget) || (problems[widget] && element.matches("input"))) continue;
      if (changed(widget, value)) setProps({ widget }, { value });
    }
    const progress = document.getElementById("progress");
    progress.hidden = reply.progress === null;
    if (reply.progress) progress.value = reply.progress;
    else progress.removeAttribute("value");
    paint();
  }

  function changed(widget, value) {
    const before = known.get(widget);
    known.set(widget, JSON.stringify(value ?? null));
    return known.get(widget) !== before;
  }

  function* widgetsIn(node) {
    if (Array.isArray(node)) for (const child of node) yield* widgetsIn(child);
    else if (node?.props?.id?.widget) yield node.props;
    else if (node?.props) yield* widgetsIn(node.props.children);
  }

  function selector(element) {
    const marks = ["data-toggle", "data-action", "data-value", "id"].filter((name) => element.hasAttribute(name));
    return marks.map((name) => `[${name}="${CSS.escape(element.getAttribute(name))}"]`).join("") || null;
  }

  function paint() {
    for (const [kind, source] of [["live", texts], ["problem", problems]]) {
      for (const element of document.querySelectorAll(`[data-${kind}]`)) {
        const text = source[element.dataset[kind]] ?? "";
        if (element.textContent === text) continue;
        element.textContent = text;
        if (element.matches(".changes, .pinned, .words *")) element.title = text;
      }
    }
    // The style sheets could use :has() for this, but it would then be matched at every redraw.
    for (const [name, selector] of Object.entries(LAYOUTS)) {
      document.body.classList.toggle(`with-${name}`, !!document.querySelector(selector));
    }
    if (focused && document.activeElement === document.body) document.querySelector(focused)?.focus();
    search();
  }

  function search() {
    const box = document.getElementById("search");
    if (!box) return;
    const words = box.value.toLowerCase().split(/\s+/), cards = [...document.querySelectorAll("[data-search]")];
    for (const card of cards) {
      const text = `${card.dataset.search} ${card.textContent}`.toLowerCase();
      card.hidden = !words.every((word) => text.includes(word));
    }
    document.getElementById("unmatched").hidden = cards.some((card) => !card.hidden);
    // The dialog opens before its box is drawn. On a touch screen a keyboard would cover the cards.
    if (document.activeElement.id === "dialog" && matchMedia("(hover: hover)").matches) box.focus();
  }

  // Dash draws a region a moment after it is told to.
  new MutationObserver((changes) => {
    if (changes.some(({ target }) => !target.closest?.(".plot, [data-live], [data-problem]"))) paint();
  }).observe(document.body, { childList: true, subtree: true });

  addEventListener("input", ({ target }) => target.id === "search" && search());
  addEventListener("pointerdown", () => (focused = null), true);
  addEventListener("cancel", ({ target }) => {
    if (target.id === "dialog") lab.session.toggle(target.firstChild.dataset.dialog, false);
  }, true);

  lab.page = {
    shown, show, changed,
    forgetProblems: () => (problems = {}),
    say(message) {
      texts.notice = message;
      paint();
    },
  };
})();
