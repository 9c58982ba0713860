// A button marked `data-copy` copies the text of the element that it names.
addEventListener("click", async ({ target }) => {
  const source = document.getElementById(target.dataset?.copy);
  if (!source) return;
  getSelection().selectAllChildren(source);
  // The clipboard's own interface is not offered over plain HTTP, which is how a class connects.
  const copied = await (navigator.clipboard?.writeText(source.textContent) ?? Promise.reject())
    .then(() => true, () => document.execCommand("copy"));
  const words = target.firstChild;
  target.dataset.label ??= words.data;
  words.data = copied ? "Copied" : "Press Ctrl-C to copy it";
  setTimeout(() => (words.data = target.dataset.label), 2500);
});
