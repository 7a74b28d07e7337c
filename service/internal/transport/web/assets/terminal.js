// Draws the screen that the service emulates, and turns keys into what a terminal
// sends. A sandbox's text only ever becomes text nodes.
//
// It hears "screen" events on #terminal, and raises "typed" and "sized" there.

/**
 * @typedef {{ text: string, fg?: string, bg?: string, bold?: boolean, italic?: boolean, underline?: boolean, reverse?: boolean }} Span
 * @typedef {{ cols: number, rows: number, lines: { row: number, spans: Span[] }[], cursor?: [number, number] }} Changes
 */

const terminal = /** @type {HTMLElement} */ (document.getElementById("terminal"));
const grid = /** @type {HTMLElement} */ (document.getElementById("screen"));
const keyboard = /** @type {HTMLTextAreaElement} */ (document.getElementById("keyboard"));
const frame = /** @type {HTMLElement} */ (terminal.parentElement);

/** @param {Span} span */
function styled({ text, fg = "var(--glyph)", bg = "var(--ground)", bold, italic, underline, reverse }) {
  const element = document.createElement("span");
  element.textContent = text;
  Object.assign(element.style, {
    color: reverse ? bg : fg,
    backgroundColor: reverse ? fg : bg,
    fontWeight: bold ? "bold" : "",
    fontStyle: italic ? "italic" : "",
    textDecoration: underline ? "underline" : "",
  });
  return element;
}

terminal.addEventListener("screen", (event) => {
  const { rows, lines, cursor } = /** @type {CustomEvent<Changes>} */ (event).detail;
  while (grid.children.length > rows) grid.lastElementChild?.remove();
  while (grid.children.length < rows) grid.append(document.createElement("div"));
  for (const { row, spans } of lines) grid.children[row].replaceChildren(...spans.map(styled));
  grid.toggleAttribute("data-cursor", Boolean(cursor));
  grid.style.setProperty("--column", String(cursor?.[0]));
  grid.style.setProperty("--row", String(cursor?.[1]));
});

/** @param {string} text */
function type(text) {
  // A message holds 4096 bytes, and a character at most four.
  for (const [detail] of text.matchAll(/.{1,1024}/gsu)) terminal.dispatchEvent(new CustomEvent("typed", { detail }));
}

/** @type {Record<string, string>} */
const sequences = {
  Enter: "\r",
  Tab: "\t",
  Backspace: "\x7f",
  Escape: "\x1b",
  ArrowUp: "\x1b[A",
  ArrowDown: "\x1b[B",
  ArrowRight: "\x1b[C",
  ArrowLeft: "\x1b[D",
  Home: "\x1b[H",
  End: "\x1b[F",
  Delete: "\x1b[3~",
  PageUp: "\x1b[5~",
  PageDown: "\x1b[6~",
};

keyboard.addEventListener("keydown", (event) => {
  const { key, ctrlKey, shiftKey, altKey, metaKey } = event;
  if (event.isComposing || metaKey || (key === "Tab" && shiftKey)) return;
  // Ctrl-V stays the browser's paste.
  const control = ctrlKey && !shiftKey && !altKey && /^[a-uw-z[\\\]]$/.test(key);
  const text = control ? String.fromCharCode(key.charCodeAt(0) & 31) : sequences[key];
  if (!text) return;
  event.preventDefault();
  type(text);
});

/** @param {Event} event */
function flush(event) {
  if (event instanceof InputEvent && event.isComposing) return;
  type(keyboard.value.replaceAll("\n", "\r"));
  keyboard.value = "";
}
keyboard.addEventListener("input", flush);
keyboard.addEventListener("compositionend", flush);

terminal.addEventListener("click", () => {
  if (getSelection()?.isCollapsed) keyboard.focus();
});

new ResizeObserver(() => {
  const pen = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
  const { fontSize, fontFamily, paddingLeft } = getComputedStyle(terminal);
  pen.font = `${fontSize} ${fontFamily}`;
  const cols = Math.floor((frame.clientWidth - 2 * Number.parseFloat(paddingLeft)) / pen.measureText("0").width);
  if (cols >= 2) terminal.dispatchEvent(new CustomEvent("sized", { detail: { cols: Math.min(cols, 300), rows: 24 } }));
}).observe(frame);
