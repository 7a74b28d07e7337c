// Shows what a session's files would change in the proposal, and then brings back just that.

import { attempt, byId, call, describe, make, offer, showProblem } from "./drawer.js";
import { quote, reveal } from "./run-facts.js";

/**
 * @typedef {{ path: string, status: string, executable: boolean, was_executable: boolean, bytes: number,
 *   diff?: string, no_diff?: string }} Change
 * @typedef {{ files: Change[], shown: string, refused?: { detail: string, path?: string }[] }} Changes
 */

const form = /** @type {HTMLFormElement} */ (byId("collect"));
const confirm = /** @type {HTMLElement} */ (form.querySelector("button.primary"));
const boxes = () => [...form.querySelectorAll("input")];

/** @type {{ session: string, paths?: string[], shown?: string }} */
let asked = { session: "" };

/** @param {Change} file */
function detailsOf({ status, executable, was_executable, bytes, diff, no_diff }) {
  const mode = executable ? "executable" : was_executable && status !== "deleted" ? "no longer executable" : "";
  const marks = [make("span", `badge ${status}`, status), ...(mode ? [make("span", "badge warning", mode)] : [])];
  if (!diff)
    return [...marks, make("span", "soft", no_diff && bytes ? `${no_diff} It has ${bytes} bytes.` : (no_diff ?? ""))];
  const tones = /** @type {Record<string, string>} */ ({ "+": "added", "-": "deleted", "@": "soft" });
  const lines = diff.split("\n").slice(0, -1);
  const text = make("pre", "snippet");
  for (const line of lines) text.append(make("span", tones[line[0]] ?? "", `${reveal(line)}\n`));
  return [...marks, text];
}

/** @param {Change} file */
function rowOf(file) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", value: file.path, checked: true });
  return make("li", "row", make("label", "check", box, make("code", "", quote(file.path))));
}

/**
 * Each file is drawn from the answer whose digest will be sent. One that is left out keeps only its box.
 * @param {string} session
 * @param {string[]} [paths]
 */
async function look(session, paths) {
  const mine = { session, paths, shown: "" };
  asked = mine;
  offer(confirm, false);
  /** @type {Changes} */
  const { files, shown, refused } =
    paths?.length === 0 ? { files: [], shown: "" } : await call(`/runs/${session}/changes`, JSON.stringify({ paths }));
  if (asked !== mine) return;
  if (!paths) byId("collect-files").replaceChildren();
  const rows = new Map(boxes().map((box) => [box.value, /** @type {Element} */ (box.closest("li"))]));
  for (const row of rows.values()) while (row.children.length > 1) row.lastElementChild?.remove();
  for (const file of files) {
    const row = rows.get(file.path) ?? byId("collect-files").appendChild(rowOf(file));
    row.append(...detailsOf(file));
    /** @type {HTMLInputElement} */ (row.querySelector("input")).checked = true;
  }
  const faults = (refused ?? []).map((fault) => make("li", "", reveal(describe(fault))));
  byId("collect-refused").replaceChildren(...faults);
  byId("collect-refused").hidden = !refused;
  mine.shown = shown;
  offer(confirm, shown && !refused);
  form.hidden = false;
}

/** @param {string} session */
export const preview = (session) => look(session);

export function closePreview() {
  asked = { session: "" };
  form.hidden = true;
}

form.addEventListener("change", () => {
  const paths = boxes().flatMap((box) => (box.checked ? [box.value] : []));
  look(asked.session, paths).catch((error) => showProblem(error.message));
});

byId("collect-close").addEventListener("click", closePreview);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(confirm, async () => {
    const { session, paths, shown } = asked;
    const { review_url } = await call(`/runs/${session}/collect`, JSON.stringify({ paths, shown })).catch(
      async (error) => {
        await look(session, paths).catch(() => {}); // what has changed meanwhile; the first error says more
        throw error;
      },
    );
    offer(confirm, false);
    location.assign(review_url);
  });
});
