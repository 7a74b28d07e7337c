// Draws the screen that the service emulates, and its text, and names the keys for
// the service to encode. A sandbox's text only ever becomes text nodes.
//
// It hears "screen" and "output" events on #terminal. There it raises "typed", with a
// message for the run's socket, and "sized".

/**
 * @typedef {{ text: string, fg?: string, bg?: string, bold?: boolean, italic?: boolean, underline?: boolean, reverse?: boolean }} Span
 * @typedef {{ cols: number, rows: number, lines: { row: number, spans: Span[] }[], cursor?: [number, number] }} Changes
 */

const terminal = /** @type {HTMLElement} */ (document.getElementById("terminal"));
const grid = /** @type {HTMLElement} */ (document.getElementById("screen"));
const output = /** @type {HTMLElement} */ (document.getElementById("output"));
const keyboard = /** @type {HTMLTextAreaElement} */ (document.getElementById("keyboard"));
const frame = /** @type {HTMLElement} */ (terminal.parentElement);

/** @param {Span} span */
function styled({ text, fg = "var(--glyph)", bg = "var(--ground)", bold, italic, underline, reverse }) {
  const element = document.createElement("span");
  element.textContent = text;
  Object.assign(element.style, {
    display: "inline-block", // so that a background fills its row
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

terminal.addEventListener("output", (event) => {
  const frame = /** @type {CustomEvent<{ erased?: string, output?: string }>} */ (event).detail;
  for (let left = frame.erased?.length ?? 0; left > 0 && output.lastChild instanceof Text; ) {
    const last = output.lastChild;
    const kept = Math.max(last.length - left, 0);
    left -= last.length - kept;
    if (kept) last.deleteData(kept, last.length);
    else last.remove();
  }
  if (frame.output) output.append(frame.output);
});

/** @param {{ text?: string, key?: string, paste?: string }} detail */
const send = (detail) => terminal.dispatchEvent(new CustomEvent("typed", { detail }));

/**
 * @param {"text" | "paste"} kind
 * @param {string} text
 */
function type(kind, text) {
  // A message holds 4096 bytes, and a character at most four.
  for (const [piece] of text.matchAll(/.{1,1024}/gsu)) send({ [kind]: piece });
}

const namedKey = /^(Enter|Tab|Backspace|Escape|Arrow\w+|Home|End|Insert|Delete|Page(Up|Down)|F[1-9]|F1[0-2])$/;

keyboard.addEventListener("keydown", (event) => {
  const { key, ctrlKey, shiftKey, altKey, metaKey } = event;
  // The browser keeps the keys that copy, paste and leave. Ctrl with Alt types a character on many keyboards.
  if (event.isComposing || metaKey || (shiftKey && key === "Tab") || ((shiftKey || ctrlKey) && key === "Insert"))
    return;
  const control = ctrlKey && !shiftKey && !altKey && /^[a-uw-z[\\\] ]$/i.test(key);
  const meta = altKey && !ctrlKey && /^[a-z]$/.test(key);
  if (!control && !meta && !namedKey.test(key)) return;
  event.preventDefault();
  send({ key: `${ctrlKey ? "Ctrl+" : ""}${altKey ? "Alt+" : ""}${shiftKey ? "Shift+" : ""}${key}` });
});

keyboard.addEventListener("paste", (event) => {
  event.preventDefault();
  type("paste", event.clipboardData?.getData("text/plain").replaceAll("\r\n", "\n") ?? "");
});

/** @param {Event} event */
function flush(event) {
  if (event instanceof InputEvent && event.isComposing) return;
  type("text", keyboard.value.replaceAll("\n", "\r"));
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
