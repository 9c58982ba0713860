// The request cycle. The address holds the experiment; the server turns it, with the user's latest
// edits, into what the page shows. One request is in flight at a time, so a drag never queues up.
(() => {
  const RETRY_MS = 1000, TIMEOUT_MS = 60000, QUIET_MS = 400;
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});
  const opened = new Set();
  let path = location.pathname, query = location.search.slice(1);
  let edits = new Map(), wanted = false, busy = false, dragging = false, visits = 0, work = null, quiet;

  const current = () => ({ path, query, opened: [...opened], axes: lab.plot.axes, work });

  function ask() {
    wanted = true;
    if (!busy) pump();
  }

  async function pump() {
    busy = true;
    document.body.dataset.busy = "";
    while (wanted) {
      wanted = false;
      const sent = edits, visit = visits;
      // During a drag each edit is made afresh to the experiment as it was when the drag began.
      // So a slider that passes through zero loses nothing, and round-off does not build up.
      edits = dragging ? new Map(sent) : new Map();
      const request = {
        ...current(), dragging, edits: [...sent.values()],
        shown: lab.page.shown, look: lab.look(), origin: location.origin,
      };
      let reply;
      try {
        reply = await (await post("/_update", request)).json();
      } catch (error) {
        await recover(error, sent, visit);
        continue;
      }
      if (visit !== visits) continue; // Back or Forward has overtaken it
      if (!request.dragging) query = reply.query;
      if (path === request.path) path = reply.path; // a lesson's next step may be on another page
      edits = new Map([...[...sent].filter(([, { name }]) => reply.later.includes(name)), ...edits]);
      // A process that has yet to catch up has nothing to hand back.
      if (reply.work !== null || reply.progress === null) work = reply.work;
      wanted ||= reply.again;
      lab.plot.draw(reply.figure, request.dragging);
      show(reply, request.dragging);
      if (sent.size && !request.dragging) remember();
    }
    busy = false;
    delete document.body.dataset.busy;
  }

  // In a drag the curves come first, and the numbers round them follow a frame later.
  let unshown = null;
  function show(reply, later) {
    const now = () => {
      if (unshown) lab.page.show(unshown, new Set(edits.keys()));
      unshown = null;
    };
    unshown = reply;
    if (later && !Object.keys(reply.regions).length) requestAnimationFrame(() => requestAnimationFrame(now));
    else now();
  }

  async function post(address, body, files) {
    const response = await lab.uploads.send(address, body, AbortSignal.timeout(TIMEOUT_MS), files);
    const lacking = response.headers.has("Upload-Wanted");
    if (response.ok && !lacking) return response;
    const reason = lacking ? "it lacks the data" : response.status === 400 ? await response.text() : response.statusText;
    throw Object.assign(new Error(files ? reason : `The server refused: ${reason}`), { status: response.status });
  }

  async function recover(error, sent, visit) {
    if (error.status && error.status < 502) return lab.page.say(error.message);
    lab.page.say("The connection is lost, and the plot is out of date. Your settings are kept; trying again…");
    if (visit === visits) edits = new Map([...sent, ...edits]);
    wanted = true;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }

  function remember(delay = QUIET_MS) {
    clearTimeout(quiet);
    const write = () => {
      const address = `${path}?${query}`;
      if (new URL(address, location).href !== location.href) history.pushState(null, "", address);
    };
    if (delay) quiet = setTimeout(write, delay);
    else write();
  }

  let presses = 0;
  function edit(name, value, { each = false } = {}) {
    // Of a widget only the latest value matters; every press of a button counts.
    const key = each ? presses++ : name;
    edits.delete(key);
    edits.set(key, { name, value });
    ask();
  }

  function toggle(name, open = !opened.has(name)) {
    opened[open ? "add" : "delete"](name);
    ask();
  }

  function go(newPath, newQuery = query) {
    if (newQuery !== query) {
      visits += 1;
      edits = new Map();
      lab.page.forgetProblems();
    }
    [path, query] = [newPath, newQuery];
    ask();
  }

  function follow(newPath, newQuery) {
    go(newPath, newQuery);
    remember(0);
  }

  addEventListener("popstate", () => {
    clearTimeout(quiet);
    go(location.pathname, location.search.slice(1));
  });

  // A slider in the hand is read directly: a Dash callback for each move would hold up the plot.
  let grabbed = null;
  function readSlider(released) {
    const props = window.dash_component_api.getLayout({ widget: grabbed })?.props;
    if (!props) return; // a reply has taken it away
    const value = props.drag_value ?? props.value;
    // Dash does this itself only if the drag ends as usual.
    if (released) window.dash_clientside.set_props({ widget: grabbed }, { value });
    take(grabbed, value);
  }

  addEventListener("pointerdown", ({ target }) => {
    const slider = target.closest?.(".dash-slider-container");
    if (!slider) return;
    grabbed = JSON.parse(slider.id).widget;
    dragging = !slider.closest(".on-release"); // a value that would compile anew waits
  }, true);
  for (const event of ["pointerdown", "pointermove"]) {
    addEventListener(event, () => dragging && readSlider(false));
  }
  for (const event of ["pointerup", "pointercancel", "blur"]) {
    addEventListener(event, () => {
      if (!grabbed) return;
      dragging = false;
      readSlider(true);
      grabbed = null;
      ask();
    });
  }

  addEventListener("click", (event) => {
    const target = event.target.closest?.("[data-action], [data-toggle], [data-page]");
    if (!target) return;
    const { action, value, toggle: name, closes, page } = target.dataset;
    if (page) {
      // A link keeps the experiment, unless it names another in `data-query`.
      const linked = target.dataset.query ?? query;
      if (event.ctrlKey || event.metaKey) return void (target.href = `${page}?${linked}`);
      event.preventDefault();
      return follow(page, linked);
    }
    if (closes) opened.delete(closes);
    if (name) return toggle(name);
    lab.page.forgetProblems();
    edit(action, JSON.parse(value), { each: true });
  });

  function take(widget, value) {
    if (!lab.page.changed(widget, value)) return;
    if (widget === "preset") lab.page.forgetProblems();
    edit(widget, value);
  }

  // Dash reports a box's text a moment after it is left: too late, if it was left to press Reset.
  addEventListener("change", ({ target }) => {
    if (target.matches(".box input")) take(JSON.parse(target.id).widget, target.value);
  });

  Object.assign(lab, {
    session: { ask, edit, toggle, post, follow, request: current, query: () => query },
    start: () => void ask(),
    widgets() {
      for (const { id, value } of window.dash_clientside.callback_context.inputs_list[0]) {
        if (id.widget !== grabbed) take(id.widget, value);
      }
    },
  });
})();
