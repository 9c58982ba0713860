// Finishes the report that pages/exports/report.py writes: its figures and formulas become SVG.
(() => {
  const lab = ((window.dash_clientside ??= {}).filterlab ??= {});

  async function written() {
    const request = lab.session.request();
    for (;;) {
      const reply = await (await lab.session.post("/_report", request)).json();
      if (!reply.again) return reply;
      request.work = reply.work;
    }
  }

  lab.report = async () => {
    const { html, figures, width } = await written();
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const [i, place] of page.querySelectorAll("figure").entries()) {
      if (!figures[i].data.length) continue;
      const height = Math.max(460, 14 * figures[i].layout.meta.height), alt = lab.plot.described(figures[i]);
      const src = await Plotly.toImage(figures[i], { format: "svg", width, height });
      place.append(Object.assign(page.createElement("img"), { src, alt }));
    }
    // MathJax is loaded with the first formula on any page. Without it the TeX stays as text.
    for (const formula of window.MathJax?.tex2svg ? page.querySelectorAll("[data-tex]") : []) {
      const tex = formula.textContent;
      const picture = MathJax.tex2svg(tex, { display: tex.startsWith("\\begin") }).querySelector("svg");
      formula.replaceChildren(picture);
      Object.assign(formula, { role: "img", ariaLabel: tex });
    }
    return new Blob([`<!DOCTYPE html>\n${page.documentElement.outerHTML}`], { type: "text/html" });
  };
})();
