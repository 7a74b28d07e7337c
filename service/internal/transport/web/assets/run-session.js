// The session that the chosen run is, or belongs to.

import { attempt, badge, byId, call, choose, hasEnded, isMine, offer, requestRun } from "./drawer.js";
import { closePreview, preview } from "./run-collect.js";
import { owner, when } from "./run-facts.js";
import { aimAt } from "./run-request.js";

/** @typedef {import("./drawer.js").Run} Run */

const panel = byId("session");
const buttons = /** @type {HTMLElement[]} */ ([...panel.querySelectorAll("[data-step]")]);
let id = "";

/** @param {Run} session */
function hint({ state, life, kept_files }) {
  if (kept_files) return `Changed files that it left: ${kept_files}.`;
  if (state === "provisioned" || state === "stopped") return "Start it to run commands.";
  return life?.ends_by ? `It ends by ${when(life.ends_by)}.` : "";
}

/**
 * Makes room for a session or, given "", for none.
 * @param {string} session
 */
export function expectSession(session) {
  if (session === id) return;
  id = session;
  panel.hidden = !id;
  for (const button of buttons) offer(button, false);
  byId("session-status").replaceChildren();
  closePreview();
  aimAt("");
}

/** @param {Run} session */
export function showSession(session) {
  const [started, steps] = [session.state === "started", session.may.includes("step")];
  /** @type {Record<string, boolean>} */
  const offered = {
    start: steps && !started,
    stop: steps && started,
    execs: steps && started,
    changes: session.may.includes("collect"),
    kill: session.may.includes("kill") && session.state !== "requested",
  };
  for (const button of buttons) offer(button, offered[button.dataset.step ?? ""]);
  byId("session-status").replaceChildren(badge(session.state), ` Session of ${owner(session)}. ${hint(session)}`);
  aimAt(!hasEnded(session) && (steps || isMine(session)) ? id : "");
}

/** @param {string} [step] */
async function take(step) {
  if (step === "changes") await preview(id);
  else if (step === "execs") choose(await requestRun(`/runs/${id}/execs`, "{}"));
  else await call(`/runs/${id}/${step}`, "{}");
}

for (const button of buttons) button.addEventListener("click", () => attempt(button, () => take(button.dataset.step)));
