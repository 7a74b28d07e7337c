// The form that asks for a run: in a new sandbox, a new session, or the chosen session.

import { attempt, badge, byId, call, choose, drawer, make, requestRun } from "./drawer.js";

/**
 * @typedef {{ probe: string, state: string, reason?: string }} Capability
 * @typedef {{ backend: string, image?: string, capabilities: Capability[] }} Sandbox
 * @typedef {{ name: string, sandboxes: Sandbox[], apple_container: Capability }} Runner
 */

const form = /** @type {HTMLFormElement} */ (byId("run-request"));
const command = /** @type {HTMLInputElement} */ (form.elements.namedItem("command"));
const place = /** @type {HTMLSelectElement} */ (form.elements.namedItem("place"));
const sandbox = /** @type {HTMLSelectElement} */ (form.elements.namedItem("sandbox"));
const policy = /** @type {HTMLTextAreaElement} */ (form.elements.namedItem("policy"));
const { proposal, head } = drawer.dataset;

const writable = '{"filesystem": {"worktree": "read_write"}}';
let session = "";

/**
 * Sends further commands to a session or, given "", no longer.
 * @param {string} id
 */
export function aimAt(id) {
  if (id === session) return;
  session = id;
  place.options[2].disabled = !id;
  if (id || place.value === "chosen") place.value = id ? "chosen" : "once";
  place.dispatchEvent(new Event("change"));
}

place.addEventListener("change", () => {
  sandbox.disabled = place.value === "chosen";
});

/**
 * The policy goes as it was typed: parsing it would drop a field that is given twice.
 * @param {object} request
 * @param {string} text
 */
function withPolicy(request, text) {
  if (!text) return JSON.stringify(request);
  try {
    JSON.parse(text);
  } catch {
    throw new Error("The policy is not JSON.");
  }
  return `${JSON.stringify(request).slice(0, -1)},"policy":${text}}`;
}

async function submit() {
  const [typed, rules, where] = [command.value, policy.value.trim(), place.value];
  const exec = { command: ["sh", "-c", typed] };
  const fresh = { ...exec, head, ...JSON.parse(sandbox.value || "{}") };
  const run = await (where === "chosen"
    ? requestRun(`/runs/${session}/execs`, withPolicy(exec, rules))
    : requestRun(
        `/proposals/${proposal}/runs`,
        where === "session" ? withPolicy({ ...fresh, kind: "session" }, rules || writable) : withPolicy(fresh, rules),
      ));
  if (command.value === typed) command.value = "";
  if (where === "session") policy.value = ""; // its commands have it already, and may not set all of it
  choose(run);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(/** @type {Element} */ (form.querySelector("button")), submit);
});

export async function showRunners() {
  /** @type {{ runners: Runner[], reasons: Record<string, string> }} */
  const { runners, reasons } = await call("/runners");
  const rows = (/** @type {Capability[]} */ all) =>
    all.flatMap((c) => [
      make("dt", "", c.probe.replaceAll("_", " ")),
      make("dd", "", badge(c.state), " ", reasons[c.reason ?? ""] ?? ""),
    ]);
  const sections = runners.flatMap(({ name, sandboxes, apple_container }) =>
    sandboxes.flatMap(({ backend, image, capabilities }, i) => {
      const [label, value] = [`${backend} ${image ?? ""}`, JSON.stringify({ backend, image })];
      if (![...sandbox.options].some((option) => option.value === value)) sandbox.add(new Option(label, value));
      const all = i === sandboxes.length - 1 ? [...capabilities, apple_container] : capabilities;
      return [make("h3", "", `${name}: ${label}`), make("dl", "facts", ...rows(all))];
    }),
  );
  const [summary, holder] = byId("capabilities").children;
  summary.textContent = runners.length ? `What the runners can do (${runners.length} connected)` : reasons.no_runner;
  holder.replaceChildren(...sections);
}
