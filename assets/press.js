// A reply cannot change the experiment. So when slow work that should has ended, such as a fit, the
// page draws a button marked `data-press`, and it is pressed here.
new MutationObserver(() => {
  const button = document.querySelector("[data-press]");
  if (!button) return;
  delete button.dataset.press;
  button.click();
}).observe(document.body, { childList: true, subtree: true });
