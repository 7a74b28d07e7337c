// Settles a contested passage: a button replaces it, markers and all, in its text.

/** @type {WeakMap<Element, {before: string, after: string}>} The text around a passage's last choice, so that it can be changed. */
const chosen = new WeakMap();

/**
 * @param {HTMLElement} passage
 * @param {HTMLButtonElement} button
 */
function take(passage, button) {
  const field = /** @type {HTMLTextAreaElement} */ (button.form?.elements.namedItem(passage.dataset.field ?? ""));
  const status = /** @type {HTMLElement} */ (passage.querySelector("[role=status]"));
  const last = chosen.get(passage);
  const before = last?.after === field.value ? last.before : field.value;
  const n = passage.dataset.passage;
  const marked = new RegExp(
    `(?<![^\\n])<{7} ${n} .*\\n([^]*?)(?<=\\n)={7} ${n}\\n([^]*?)(?<=\\n)>{7} ${n} .*\\n?`,
  ).exec(before);
  if (!marked) {
    status.textContent = "Its markers are gone, so change it in the text below.";
    return;
  }
  const [whole, first, second] = marked;
  const kept = { first, second }[button.dataset.take ?? ""] ?? first + second;
  field.value = before.slice(0, marked.index) + kept + before.slice(marked.index + whole.length);
  field.scrollTop = (field.scrollHeight * marked.index) / before.length - field.clientHeight / 3;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  chosen.set(passage, { before, after: field.value });
  status.textContent = "It is in the text below.";
  for (const other of passage.querySelectorAll("button")) other.ariaPressed = String(other === button);
}

for (const passage of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".passage[data-field]"))) {
  for (const button of passage.querySelectorAll("button"))
    button.addEventListener("click", () => take(passage, button));
}
