// The drawer of a review's runs. It speaks the public API, and shows a button only
// for what the service says that this person may do.

/**
 * @typedef {{ id: string, kind: string, state: string, check?: string, exit_code?: number, duration_ms: number,
 *   owner: { subject: string, agent: boolean } }} Summary
 * @typedef {Summary & { head: string, session?: string, command: string[], backend: string, image?: string,
 *   approved_by?: string, reason?: string, may: string[], policy: Record<string, Record<string, any>> }} Run
 * @typedef {{ probe: string, state: string, reason?: string }} Capability
 * @typedef {{ backend: string, image?: string, capabilities: Capability[] }} Sandbox
 * @typedef {{ name: string, sandboxes: Sandbox[], apple_container: Capability }} Runner
 */

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const drawer = /** @type {HTMLDialogElement} */ (byId("drawer"));
const form = /** @type {HTMLFormElement} */ (byId("run-request"));
const transcript = /** @type {HTMLDetailsElement} */ (byId("transcript"));
const terminal = byId("terminal");
const { api, proposal, head } = drawer.dataset;
const unended = ["requested", "approved", "running", "provisioned", "started", "stopped"];

/** @type {Run | undefined} */
let run;
/** @type {WebSocket | undefined} */
let socket;
let size = { cols: 80, rows: 24 };

/**
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/** @param {string} state */
const badge = (state) => make("span", `badge run-${state}`, state);

/** @param {string} text */
function showProblem(text) {
  Object.assign(byId("run-problem"), { textContent: text, hidden: !text });
}

/**
 * @param {string} path
 * @param {string} [body]
 */
async function call(path, body) {
  const answer = await fetch(
    api + path,
    body ? { method: "POST", body, headers: { "Content-Type": "application/json" } } : {},
  );
  const value = await answer.json();
  if (!answer.ok) throw new Error([value.detail ?? value.title, value.path].join(" "));
  return value;
}

/** @param {() => Promise<unknown>} action */
function attempt(action) {
  showProblem("");
  action().catch((error) => showProblem(error.message));
}

/** @param {Summary} summary */
function result({ exit_code, duration_ms }) {
  const parts = [exit_code === undefined ? "" : `exit code ${exit_code}`, duration_ms ? `${duration_ms / 1000} s` : ""];
  return parts.filter(Boolean).join(", ");
}

/** @param {Summary} summary */
const owner = ({ check, owner }) => (check ? `check ${check}` : owner.subject + (owner.agent ? "’s agent" : ""));

let listed = "";
async function list() {
  /** @type {{ runs: Summary[] }} */
  const { runs } = await call(`/proposals/${proposal}/runs?head=${head}&limit=1000`);
  // Redrawing would take the focus away.
  const now = JSON.stringify([runs, run?.id]);
  if (runs.length === 0 || now === listed) return;
  listed = now;
  for (const holder of document.querySelectorAll("[data-run-list]")) {
    const items = runs.map((summary) => {
      const kind = summary.kind === "one_shot" ? "" : summary.kind;
      const link = make(
        "a",
        "",
        badge(summary.state),
        owner(summary),
        make("span", "soft", `${kind} ${result(summary)}`),
      );
      link.setAttribute("href", `${api}/runs/${summary.id}`);
      link.setAttribute("aria-current", String(summary.id === run?.id));
      link.dataset.run = summary.id;
      return make("li", "", link);
    });
    holder.replaceChildren(...items);
  }
}

/**
 * One argument, so that an approver sees where it ends and all that it holds.
 * @param {string} word
 */
function quote(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  const unseen = /[\p{C}\p{Default_Ignorable_Code_Point}]|(?! )\p{Z}/gu;
  return JSON.stringify(word).replace(unseen, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);
}

/** @param {number} bytes */
const amount = (bytes) => (bytes % 2 ** 20 ? `${bytes} bytes` : `${bytes / 2 ** 20} MiB`);

/** @param {Run} run */
function facts(run) {
  const { filesystem, network, process } = run.policy;
  const names = (/** @type {string[]} */ all) => all.join(", ") || "none";
  return Object.entries({
    Command: make("code", "", run.command.map(quote).join(" ")),
    Sandbox: `${run.backend} ${run.image ?? ""} on head ${run.head.slice(0, 12)}, in ${quote(process.cwd)}`,
    Reach: `files ${filesystem.worktree}; egress ${network.egress}; mounts ${names(filesystem.mounts)}; environment ${names(process.env_names)}`,
    Limits: `${process.timeout_seconds} s, ${process.pids} processes, ${amount(process.memory_bytes)} of memory, ${amount(process.output_bytes)} of output, ${amount(filesystem.disk_bytes)} of disk`,
    Asked: owner(run) + (run.approved_by ? `, approved by ${run.approved_by}` : ""),
  }).flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]);
}

/** @param {Run} now */
function show(now) {
  const couldType = run?.may.includes("type");
  run = now;
  byId("run").hidden = false;
  byId("run-status").replaceChildren(badge(now.state), result(now), make("span", "soft", now.reason ?? ""));
  byId("run-preview").replaceChildren(...facts(now));
  const steps = now.state === "started" ? ["execs", "stop", "collect"] : ["start", "collect"];
  const offered = now.may.includes("step") ? [...now.may, ...steps] : now.may;
  for (const button of drawer.querySelectorAll("button")) {
    if (button.dataset.do) button.hidden = !offered.includes(button.dataset.do);
  }
  const ended = !unended.includes(now.state);
  terminal.hidden = now.state !== "running" || now.kind === "session";
  transcript.open ||= ended;
  sendSize();
  if (now.may.includes("type") && !couldType) byId("keyboard").focus();
  list().catch(() => {});
}

/** @param {object} message */
function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
}

function sendSize() {
  if (run?.may.includes("type") || run?.may.includes("approve")) send({ size });
}

function leave() {
  const old = socket;
  socket = undefined;
  old?.close();
}

/** @param {string} id */
function choose(id) {
  leave();
  run = undefined;
  byId("run").hidden = transcript.hidden = true;
  transcript.open = false;
  byId("output").replaceChildren();
  byId("screen").replaceChildren();
  const mine = new WebSocket(`${location.origin.replace(/^http/, "ws")}${api}/runs/${id}/terminal`);
  socket = mine;
  mine.addEventListener("message", ({ data }) => {
    const frame = JSON.parse(data);
    if (frame.run) show(frame.run);
    if (frame.screen) terminal.dispatchEvent(new CustomEvent("screen", { detail: frame.screen }));
    if (frame.output) byId("output").append(frame.output);
    transcript.hidden &&= !frame.output;
    if (frame.refused) showProblem(frame.refused.detail);
  });
  mine.addEventListener("close", () => {
    if (socket !== mine || (run && !unended.includes(run.state))) return;
    showProblem("The connection to the run ended. Choose it again to go on watching.");
  });
}

async function showRunners() {
  /** @type {{ runners: Runner[], reasons: Record<string, string> }} */
  const { runners, reasons } = await call("/runners");
  const select = /** @type {HTMLSelectElement} */ (form.elements.namedItem("sandbox"));
  const rows = (/** @type {Capability[]} */ all) =>
    all.flatMap((c) => [
      make("dt", "", c.probe.replaceAll("_", " ")),
      make("dd", "", badge(c.state), " ", reasons[c.reason ?? ""] ?? ""),
    ]);
  const sections = runners.flatMap(({ name, sandboxes, apple_container }) =>
    sandboxes.flatMap(({ backend, image, capabilities }, i) => {
      const [label, value] = [`${backend} ${image ?? ""}`, JSON.stringify({ backend, image })];
      if (![...select.options].some((option) => option.value === value)) select.add(new Option(label, value));
      const all = i === sandboxes.length - 1 ? [...capabilities, apple_container] : capabilities;
      return [make("h3", "", `${name}: ${label}`), make("dl", "facts", ...rows(all))];
    }),
  );
  const [summary, holder] = byId("capabilities").children;
  summary.textContent = runners.length ? `What the runners can do (${runners.length} connected)` : reasons.no_runner;
  holder.replaceChildren(...sections);
}

function openDrawer() {
  if (!drawer.open) drawer.showModal();
  attempt(() => Promise.all([list(), showRunners()]));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = new FormData(form);
  attempt(async () => {
    const kind = fields.has("session") ? "session" : undefined;
    const sandbox = JSON.parse(String(fields.get("sandbox") || "{}"));
    let body = JSON.stringify({ head, command: ["sh", "-c", fields.get("command")], kind, ...sandbox });
    // The policy goes as it was typed: parsing it would drop a field that is given twice.
    const policy = String(fields.get("policy")).trim();
    if (policy) {
      try {
        JSON.parse(policy);
      } catch {
        throw new Error("The policy is not JSON.");
      }
      body = `${body.slice(0, -1)},"policy":${policy}}`;
    }
    choose((await call(`/proposals/${proposal}/runs`, body)).id);
  });
});

/** @param {string} deed */
async function perform(deed) {
  const path = `/runs/${run?.id}`;
  const challenge = deed === "approve" ? (await call(`${path}/challenges`, "{}")).challenge : undefined;
  const answer = await call(`${path}/${deed}`, JSON.stringify({ challenge }));
  if (deed === "collect") location.reload();
  else if (answer.id !== run?.id) choose(answer.id);
}

document.addEventListener("click", (event) => {
  const control = event.target instanceof Element && event.target.closest("[data-run], [data-do], #open-drawer");
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  const { run: id, do: deed } = control.dataset;
  if (deed) return attempt(() => perform(deed));
  openDrawer();
  const wanted = id ?? run?.id;
  if (wanted) choose(wanted);
});

drawer.addEventListener("close", leave);
terminal.addEventListener("typed", (event) => send({ text: /** @type {CustomEvent} */ (event).detail }));
terminal.addEventListener("sized", (event) => {
  const { detail } = /** @type {CustomEvent} */ (event);
  if (detail.cols === size.cols) return;
  size = detail;
  sendSize();
});

// Other people's runs, and checks, come and end without this page's doing.
setInterval(() => {
  if (!document.hidden && (drawer.open || document.querySelector("#runs :is(.run-approved, .run-running)")))
    list().catch(() => {});
}, 2000);
