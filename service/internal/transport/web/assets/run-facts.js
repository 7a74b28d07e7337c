// Puts a run into words: all that an approver must know of it.

import { badge, make } from "./drawer.js";

/** @typedef {import("./drawer.js").Run} Run */

const unseen = /(?![\n\t ])[\p{C}\p{Default_Ignorable_Code_Point}\p{Z}]/gu;

/**
 * Spells out the characters that would not show.
 * @param {string} text
 */
export const reveal = (text) => text.replace(unseen, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/**
 * One argument, so that an approver sees where it ends and all that it holds.
 * @param {string} word
 */
export const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : reveal(JSON.stringify(word)));

/** @param {number} bytes */
const amount = (bytes) => (bytes % 2 ** 20 ? `${bytes} bytes` : `${bytes / 2 ** 20} MiB`);

/** @param {string} time */
export const when = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** @param {Run} run */
export const owner = ({ check, owner }) => (check ? `check ${check}` : owner.subject + (owner.agent ? "’s agent" : ""));

/** @param {Run} run */
function kind({ life, session }) {
  if (!life) return session ? "One command in a session, with the files that earlier ones left" : "One command, once";
  return `A session: it holds a sandbox for up to ${life.max_seconds / 3600} hours, or until it is idle for ${life.idle_seconds / 60} minutes. This command can run in it any number of times; each other one needs its own approval.`;
}

/** @param {Run} run */
export function facts(run) {
  const { filesystem, network, process } = run.policy;
  const names = (/** @type {string[]} */ all) => all.join(", ") || "none";
  return Object.entries({
    Command: make("code", "", run.command.map(quote).join(" ")),
    Kind: kind(run),
    Sandbox: `${run.backend} ${run.image ?? ""} on head ${run.head.slice(0, 12)}, in ${quote(process.cwd)}`,
    Reach: `files ${filesystem.worktree}; egress ${network.egress}; mounts ${names(filesystem.mounts)}; environment ${names(process.env_names)}`,
    Limits: `${process.timeout_seconds} s a command, ${process.pids} processes, ${amount(process.memory_bytes)} of memory, ${amount(process.output_bytes)} of output, ${amount(filesystem.disk_bytes)} of disk`,
    Asked: `${owner(run)}, ${when(run.created_at)}${run.approved_by ? `; approved by ${run.approved_by}` : ""}`,
  }).flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]);
}

/** @param {Run} run */
export function status({ state, exit_code, duration_ms, reason }) {
  const result = [
    exit_code === undefined ? "" : `exit code ${exit_code}`,
    duration_ms ? `${duration_ms / 1000} s` : "",
  ];
  return [badge(state), result.filter(Boolean).join(", "), make("span", "soft", reveal(reason ?? ""))];
}
