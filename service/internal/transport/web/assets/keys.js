// The keyboard. A control names its key in data-key; j and k move between the
// elements marked data-item, and a control inside one answers only while that
// item is the current one.

const items = () => [...document.querySelectorAll("[data-item]")];
const current = () => document.querySelector("[data-item].current");

/** @param {Element} item */
function mark(item) {
  current()?.classList.remove("current");
  item.classList.add("current");
  item.dispatchEvent(new Event("current", { bubbles: true }));
}

/** @param {number} step */
function move(step) {
  const all = items();
  const now = current();
  const item = now ? all[all.indexOf(now) + step] : all[0];
  if (!(item instanceof HTMLElement)) return;
  const target = item.hasAttribute("tabindex") ? item : item.querySelector("a");
  target?.focus({ preventScroll: true });
  mark(item);
  item.scrollIntoView({ block: item.dataset.item === "start" ? "start" : "nearest" });
}

/** @param {string} key */
function control(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const outside = [...document.querySelectorAll(selector)].find((element) => !element.closest("[data-item]"));
  return current()?.querySelector(selector) ?? outside;
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 */
function whileTyping(event, field) {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    field.form?.requestSubmit(field.form.querySelector("button.primary"));
  } else if (event.key === "Escape") {
    const item = field.closest("[data-item][tabindex]");
    if (item instanceof HTMLElement) item.focus({ preventScroll: true });
    else field.blur();
  }
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.isComposing || target instanceof HTMLSelectElement || document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLTextAreaElement || (target instanceof HTMLInputElement && target.type !== "checkbox")) {
    return whileTyping(event, target);
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
  const element = control(key);
  // A held key must not decide one file after another.
  if (!(element instanceof HTMLElement) || event.repeat) return;
  event.preventDefault();
  if (element.matches("input[type=search]")) element.focus();
  else element.click();
});

for (const type of ["focusin", "pointerdown", "sighted"]) {
  document.addEventListener(type, ({ target }) => {
    const item = target instanceof Element && target.closest("[data-item]");
    if (item) mark(item);
  });
}

document.querySelector("[data-help]")?.addEventListener("click", () => {
  /** @type {HTMLDialogElement} */ (document.getElementById("help")).showModal();
});
