// The model editor. What has been typed and not yet accepted is the draft: it is kept in this
// browser, under the model that it was typed over, and sent after each pause in the typing.
(() => {
  const PAUSE_MS = 250, MOST_DRAFTS = 8, STORE = "filterlab.drafts";
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});
  let editor = null, report = "", base = "", held = {};
  let draft = {}, sent = null, count = 0, pause;
  const boxes = () => [...editor.querySelectorAll("[data-field]")];

  function stored() {
    try {
      return JSON.parse(localStorage.getItem(STORE)) ?? {};
    } catch {
      return {};
    }
  }

  function store(key, fields) {
    const drafts = Object.entries(stored()).filter(([other]) => other !== key);
    if (Object.keys(fields).length) drafts.push([key, fields]);
    try {
      localStorage.setItem(STORE, JSON.stringify(Object.fromEntries(drafts.slice(-MOST_DRAFTS))));
    } catch {
      lab.page.say("This browser will not store the draft, so a reload would lose it.");
    }
  }

  // One draft is out at a time, since the next is typed over whatever this one makes.
  function send() {
    clearTimeout(pause);
    pause = null;
    if (sent && "busy" in document.body.dataset) return; // if idle, its request was lost
    sent = { base, number: ++count, fields: { ...draft } };
    lab.session.edit("draft", sent);
  }

  function fit(box) {
    if (box.matches("textarea")) box.rows = box.value.split("\n").length;
  }

  function receive(state, fresh) {
    const answered = !fresh && sent?.number === state.answered ? sent : null;
    const typedSince = answered && JSON.stringify(draft) !== JSON.stringify(answered.fields);
    const another = fresh || (state.base !== base && !answered);
    if (answered || another) sent = null;
    if (another) draft = stored()[state.base] ?? {};
    if (answered && !state.refused) {
      for (const [name, text] of Object.entries(answered.fields)) {
        held[name] = state.fields[name]; // so the text stays as it was typed
        if (draft[name] === text) delete draft[name];
      }
      store(base, {});
      store(state.base, draft);
    }
    for (const box of boxes()) {
      const name = box.dataset.field;
      if (another || (!(name in draft) && held[name] !== state.fields[name])) {
        box.value = draft[name] ?? state.fields[name];
        fit(box);
      }
      const [field, line] = state.mistake ?? [];
      box.ariaInvalid = String(field === name);
      box.style.setProperty("--line-number", field === name && line ? line : -1);
      if (field === name) box.closest("details")?.setAttribute("open", "");
    }
    [base, held] = [state.base, state.fields];
    editor.classList.toggle("refused", state.refused);
    // A change elsewhere in the experiment may have cured the draft's mistake.
    const waiting = Object.keys(draft).length && (another || !state.refused);
    if ((waiting || typedSince) && !pause) send();
  }

  new MutationObserver(() => {
    const found = document.querySelector(".editor");
    const text = found?.querySelector("[data-live=editor]").textContent;
    if (!text || (found === editor && text === report)) return;
    const state = JSON.parse(text), fresh = found !== editor;
    if (found.className.replace(" refused", "") !== `editor ${state.form}`) return;
    [editor, report] = [found, text];
    receive(state, fresh);
  }).observe(document.body, { childList: true, subtree: true });

  addEventListener("input", ({ target }) => {
    if (!target.dataset?.field || !editor?.contains(target)) return;
    draft[target.dataset.field] = target.value;
    fit(target);
    store(base, draft);
    clearTimeout(pause);
    pause = setTimeout(send, PAUSE_MS);
  });

  // Before a click elsewhere can change the page.
  addEventListener("focusout", ({ target }) => pause && target.dataset?.field && send());

  addEventListener("click", ({ target }) => {
    if (target.id !== "discard") return;
    [draft, held, sent] = [{}, {}, null];
    store(base, draft);
    send();
  });
})();
