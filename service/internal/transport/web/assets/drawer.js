// What the parts of the drawer of runs share: its elements, and calls of the public API.

/**
 * @typedef {{ id: string, kind: string, state: string, head: string, check?: string, exit_code?: number, duration_ms: number,
 *   owner: { subject: string, agent: boolean }, created_at: string, session?: string, command: string[], backend: string,
 *   image?: string, approved_by?: string, reason?: string, kept_files?: number, may: string[],
 *   life?: { idle_seconds: number, max_seconds: number, ends_by?: string }, policy: Record<string, Record<string, any>> }} Run
 */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
export const drawer = /** @type {HTMLDialogElement} */ (byId("drawer"));

const unended = ["requested", "approved", "running", "provisioned", "started", "stopped"];

/** @param {Run} run */
export const hasEnded = (run) => !unended.includes(run.state);

/** @param {Run} run */
export const isMine = (run) => run.owner.subject === document.body.dataset.subject;

/**
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {string} state */
export const badge = (state) => make("span", `badge run-${state}`, state);

/**
 * Unlike a disabled button, this one keeps the focus.
 * @param {Element} button
 * @param {unknown} applies
 */
export function offer(button, applies) {
  button.ariaDisabled = String(!applies);
}

/** @param {{ detail: string, path?: string }} fault */
export const describe = ({ detail, path }) => (!path || detail.includes(path) ? detail : `${path}: ${detail}`);

/** @param {string} text */
export function showProblem(text) {
  Object.assign(byId("run-problem"), { textContent: text, hidden: !text });
  if (text) byId("run-problem").scrollIntoView({ block: "nearest" });
}

/**
 * @param {string} path
 * @param {string} [body]
 * @param {Record<string, string>} [headers]
 */
export async function call(path, body, headers) {
  const request = body ? { method: "POST", body, headers: { "Content-Type": "application/json", ...headers } } : {};
  const unanswered = () => {
    throw new Error("The service did not answer. It is safe to try again.");
  };
  const answer = await fetch(drawer.dataset.api + path, request).catch(unanswered);
  const value = await answer.json().catch(unanswered);
  if (!answer.ok) throw new Error(describe({ detail: value.detail ?? value.title, path: value.path }));
  return value;
}

/**
 * Does what a control stands for, unless it does not apply or is still under way.
 * @param {Element} control
 * @param {() => Promise<unknown>} action
 */
export async function attempt(control, action) {
  if (control.ariaDisabled === "true" || control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  showProblem("");
  await action().catch((error) => showProblem(error.message));
  control.ariaBusy = null;
}

let unconfirmed = { request: "", key: "" };

/**
 * Asks for a run. Until an answer has come, the same request has the same key, and so makes no second run.
 * @param {string} path
 * @param {string} body
 * @returns {Promise<Run>}
 */
export async function requestRun(path, body) {
  if (unconfirmed.request !== path + body) unconfirmed = { request: path + body, key: crypto.randomUUID() };
  const run = await call(path, body, { "Idempotency-Key": unconfirmed.key });
  unconfirmed.request = "";
  return run;
}

/**
 * Shows the run in the drawer.
 * @param {Run} run
 */
export function choose(run) {
  drawer.dispatchEvent(new CustomEvent("chosen", { detail: run }));
}

// The first click may have opened, closed or moved something, so the second is for nothing.
drawer.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target instanceof Element && event.target.closest("button, a"))) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
