// The one figure: drawing it, keeping the user's zoom, and the downloads.
(() => {
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});
  const axes = { frame: "", held: {}, zoomed: {} };
  const graph = () => document.querySelector("#figure .js-plotly-plot");
  let drawn = "", look = "";

  function draw(figure, dragging) {
    const { frame, ranges, height, fingerprint } = figure.layout.meta;
    document.querySelector(".plot").style.setProperty("--height", `${height}rem`);
    if (frame !== axes.frame) axes.zoomed = {};
    Object.assign(axes, { frame, held: structuredClone(ranges) });
    document.getElementById("unzoom").hidden = !Object.keys(axes.zoomed).length;
    if (fingerprint === drawn) return;
    const before = look;
    look = lookOf(figure);
    // Not while Dash has a figure of its own on the way, which would then overwrite this one.
    if (dragging && (!drawn || graph()?.layout?.meta?.fingerprint === drawn)) return move(figure, look === before);
    drawn = fingerprint;
    document.getElementById("picture").ariaLabel = described(figure);
    window.dash_clientside.set_props("figure", { figure });
  }

  // All that a figure has besides the positions of its curves and the words beside them.
  function lookOf({ data, layout }) {
    const moving = ["x", "y", "customdata", "text", "textposition", "textfont", "marker"];
    const isCurve = ({ type = "scatter" }) => type === "scatter";
    const fixed = data.map((trace) => Object.entries(trace).filter(([key]) => !(isCurve(trace) && moving.includes(key))));
    return JSON.stringify([fixed, { ...layout, meta: null }]);
  }

  // A drag goes straight to Plotly, which can move curves without laying the figure out again.
  function move({ data, layout }, onlyCurves) {
    drawn = ""; // Dash's copy of the figure is now behind, so the release draws it whole
    if (!onlyCurves) return void Plotly.react(graph(), data, { ...layout, autosize: true });
    const once = { frame: { duration: 0, redraw: false }, transition: { duration: 0 }, mode: "immediate" };
    Plotly.animate(graph(), { data }, once).catch(() => {}); // it rejects when the next one overtakes it
  }

  function described({ data, layout }) {
    const titles = (axis) => Object.keys(layout).filter((key) => key.startsWith(axis)).map((key) => layout[key].title?.text);
    const list = (texts) => [...new Set(texts)].filter(Boolean).join("; ").replaceAll("<br>", " ");
    const names = list(data.filter((trace) => trace.showlegend).map((trace) => trace.name));
    return data.length ? `Plot of ${list(titles("yaxis"))}, against ${list(titles("xaxis"))}. ${names}` : "No plot";
  }

  function unzoom() {
    axes.zoomed = {};
    drawn = "";
    lab.session.ask();
  }

  // The server thins each curve for the range in view, so a zoom asks for the figure again.
  lab.zoom = (change) => {
    const keys = Object.keys(change ?? {});
    if (keys.some((key) => key.endsWith(".autorange"))) return unzoom();
    const moved = keys.filter((key) => /^[xy]axis\d*\.range/.test(key)).map((key) => key.split(".")[0]);
    for (const axis of moved) axes.zoomed[axis] = [...graph()._fullLayout[axis].range];
    if (moved.length) lab.session.ask();
  };

  lab.click = (clicked) => {
    if (!clicked) return;
    // Away from any point, the pointer's own place counts.
    const { x, y } = clicked.points[0] ?? { x: clicked.xvals?.[0], y: clicked.yvals?.[0] };
    if (x !== undefined) lab.session.edit("click", { x, y });
  };

  async function download(name) {
    const scenario = new URLSearchParams(lab.session.query()).get("scenario") ?? "filterlab";
    const [stem, format] = name.split(".");
    const anchor = Object.assign(document.createElement("a"), { download: `${scenario}-${name}` });
    if (stem === "plot") {
      const { clientWidth: width, clientHeight: height } = graph();
      anchor.href = await Plotly.toImage(graph(), { format, width, height, scale: format === "png" ? 2 : 1 });
    } else {
      const { path, query } = lab.session.request();
      const file = stem === "report" ? lab.report() : (await lab.session.post(`/_download/${name}`, { path, query })).blob();
      anchor.href = URL.createObjectURL(await file);
      setTimeout(() => URL.revokeObjectURL(anchor.href), 60000);
    }
    anchor.click();
  }

  addEventListener("click", (event) => {
    const { target } = event;
    if (target.id === "unzoom") unzoom();
    if (target.matches?.(".skip")) {
      event.preventDefault(); // the address is the experiment's
      document.getElementById("stage").focus();
    }
    const name = target.dataset?.download;
    if (name) {
      const menu = target.closest("details");
      menu.ariaBusy = true;
      download(name).catch((error) => lab.page.say(error.message)).finally(() => (menu.ariaBusy = null));
    }
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!menu.firstChild.contains(target)) menu.open = false;
    }
  });

  addEventListener("keydown", ({ key }) => {
    const menu = key === "Escape" && document.querySelector("details.menu[open]");
    if (!menu) return;
    menu.open = false;
    menu.firstChild.focus();
  });

  lab.plot = { axes, draw, described };
})();
