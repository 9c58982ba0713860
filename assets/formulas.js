// Dash typesets each formula once MathJax has loaded, even if it has left the page by then. MathJax
// finds no font size there, and draws it NaN wide. Dash takes a `window.MathJax` of ours to mean
// that it has loaded, so our settings go in when MathJax itself first makes that object.
Object.defineProperty(window, "MathJax", {
  configurable: true,
  set(settings) {
    function ready() {
      MathJax.startup.defaultReady();
      const { typeset } = MathJax;
      MathJax.typeset = (elements) => typeset(elements.filter((element) => element.isConnected));
    }
    delete window.MathJax;
    window.MathJax = { ...settings, startup: { ready } };
  },
});
