// Follows runs over their sockets, and joins the chosen one to the terminal.

import { byId, drawer, hasEnded, showProblem } from "./drawer.js";

/** @typedef {import("./drawer.js").Run} Run */

const terminal = byId("terminal");
const transcript = /** @type {HTMLDetailsElement} */ (byId("transcript"));

/**
 * Hands on each frame of a run, until the signal aborts.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(frame: any) => void} receive
 */
export function follow(id, signal, receive) {
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}${drawer.dataset.api}/runs/${id}/terminal`);
  let ended = false;
  socket.addEventListener(
    "message",
    ({ data }) => {
      const frame = JSON.parse(data);
      ended ||= frame.run && hasEnded(frame.run);
      receive(frame);
      if (frame.refused) showProblem(frame.refused.detail);
    },
    { signal },
  );
  const lost = () => ended || showProblem("The connection to the run ended. Choose it again to go on watching.");
  socket.addEventListener("close", lost, { signal });
  signal.addEventListener("abort", () => socket.close());
  return socket;
}

/** @type {WebSocket | undefined} */
let socket;
let size = { cols: 80, rows: 24 };
let sized = false;

/** @param {object} message */
function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

/**
 * Shows a run's screen and output, and leaves the focus where it is.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(run: Run) => void} show
 */
export function watch(id, signal, show) {
  terminal.hidden = transcript.hidden = byId("typing").hidden = true;
  transcript.open = sized = false;
  byId("output").replaceChildren();
  byId("screen").replaceChildren();
  socket = follow(id, signal, (frame) => {
    /** @type {Run | undefined} */
    const run = frame.run;
    if (run) {
      terminal.hidden = run.state !== "running" || run.kind === "session";
      transcript.open ||= hasEnded(run);
      byId("typing").hidden = !run.may.includes("type");
      sized = run.may.includes("type") || run.may.includes("approve");
      if (sized) send({ size });
      show(run);
    }
    if (frame.screen) terminal.dispatchEvent(new CustomEvent("screen", { detail: frame.screen }));
    terminal.dispatchEvent(new CustomEvent("output", { detail: frame }));
    transcript.hidden &&= !frame.output;
  });
}

terminal.addEventListener("typed", (event) => send(/** @type {CustomEvent} */ (event).detail));
terminal.addEventListener("sized", (event) => {
  const { detail } = /** @type {CustomEvent} */ (event);
  if (detail.cols === size.cols) return;
  size = detail;
  if (sized) send({ size });
});
