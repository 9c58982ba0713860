// Mends what Dash's widgets tell a screen reader. They take no settings for any of this.
(() => {
  const each = (selector, mend) => document.querySelectorAll(selector).forEach(mend);
  const label = (element) => element.closest(".control").ariaLabel;

  function mend() {
    each('.control [role="slider"]', (handle) => {
      handle.ariaLabel = label(handle);
      // Its own value is a position on the track, which may be logarithmic.
      const control = handle.closest(".control");
      handle.ariaValueText = control.querySelector(".box input")?.value ?? control.querySelector(".when")?.textContent;
    });
    // Radio buttons come dressed as a list box, each inside an option.
    each('.control .dash-radioitems[role="listbox"]', (list) => Object.assign(list, { role: "radiogroup", ariaLabel: label(list) }));
    each(".dash-radioitems > [aria-selected]", (option) => Object.assign(option, { role: null, ariaSelected: null }));
    // A menu is reached through a hidden box, and is named by its value alone.
    each('.control .dash-dropdown-focus-target[tabindex="0"]', (box) => {
      box.tabIndex = -1;
      Object.assign(box.nextElementSibling, { tabIndex: 0, ariaDescription: label(box) });
    });
  }

  new MutationObserver((changes) => {
    if (changes.some(({ target }) => !target.closest?.(".plot, [data-live]"))) mend();
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["aria-selected", "aria-valuenow", "value"] });
})();
