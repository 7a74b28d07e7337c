// Decides files without leaving the page. Each control also works as the plain form that it is.

const page = /** @type {HTMLElement} */ (document.getElementById("review"));
const files = /** @type {HTMLElement[]} */ ([...page.querySelectorAll(".file")]);
const bar = document.getElementById("finish");

/** @param {Element} file */
const entryOf = (file) => document.querySelector(`.index a[href$="#${file.id}"]`);

/** @param {Element} file */
const decisionOf = (file) => file.querySelector(".decide [aria-pressed=true]")?.getAttribute("value") ?? "pending";

/** @param {Element} file */
const resultOf = (file) => entryOf(file)?.querySelector(".mark")?.classList[1] ?? "pending";

/**
 * @param {Element} file
 * @param {string} decision This person's.
 * @param {string} result What everybody's decisions come to.
 */
function show(file, decision, result) {
  for (const button of file.querySelectorAll(".decide button")) {
    button.ariaPressed = String(button.getAttribute("value") === decision);
  }
  const mark = entryOf(file)?.querySelector(".mark");
  mark?.setAttribute("class", `mark ${result}`);
  mark?.setAttribute("aria-label", result.replace("_", " "));
}

function showProgress() {
  const decided = String(document.querySelectorAll(".index .mark:not(.pending)").length);
  page.querySelector("progress")?.setAttribute("value", decided);
  document.getElementById("decided")?.replaceChildren(decided);
}

/**
 * The server words who is still needed.
 * @param {HTMLElement} file
 */
async function showStanding(file) {
  const query = new URLSearchParams({ file: file.dataset.path ?? "" });
  const answer = await fetch(`/reviews/${page.dataset.review}/standing?${query}`);
  if (!answer.ok) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const [selector, within] of Object.entries({ ".standing": file, ".name": entryOf(file), "#awaited": page })) {
    const [part, now] = [within?.querySelector(selector), fresh.querySelector(selector)];
    if (!(part instanceof HTMLElement && now)) continue;
    part.style.minHeight = `${part.getBoundingClientRect().height}px`; // so that no button slides under the pointer
    part.replaceChildren(...now.childNodes);
  }
  // The link leads to the whole page, which this may be.
  const first = page.querySelector("#awaited a");
  if (first instanceof HTMLAnchorElement && document.getElementById(first.hash.slice(1))) first.href = first.hash;
}

// Decisions show at once and are sent in order. One that fails is taken back.
let sending = Promise.resolve();
let showing = Promise.resolve();
/** @type {HTMLElement[]} The file of each decision that has no answer yet, in order. */
const unsent = [];
const confirmed = new Map(files.map((file) => [file, { decision: decisionOf(file), result: resultOf(file) }]));

/**
 * @typedef {object} Failure A decision that was not saved.
 * @property {string} message
 * @property {string} decision
 */

// Failures outlast a reload and a new version of the proposal, until their files are decided.
const failuresKey = `unsaved ${document.body.dataset.subject} ${page.dataset.proposal}`;
/** @type {Map<string, Failure>} By path. */
const failures = new Map(JSON.parse(sessionStorage.getItem(failuresKey) ?? "[]"));
const byPath = new Map(files.map((file) => [file.dataset.path, file]));

function showFailures() {
  sessionStorage.setItem(failuresKey, JSON.stringify([...failures]));
  for (const file of files) {
    const message = failures.get(file.dataset.path ?? "")?.message;
    file.querySelector("header > .unsaved")?.remove();
    if (!message) continue;
    const note = Object.assign(document.createElement("p"), { className: "unsaved error", textContent: message });
    file.querySelector("header")?.append(note);
  }
  const items = [...failures].map(([path, { message }]) => {
    const file = byPath.get(path);
    const href = file ? `#${file.id}` : `?${new URLSearchParams({ file: path })}`;
    const item = document.createElement("li");
    item.append(Object.assign(document.createElement("a"), { href, textContent: path }), ` ${message}`);
    return item;
  });
  bar?.querySelector("#problem ul")?.replaceChildren(...items);
  bar?.querySelector("#problem")?.toggleAttribute("hidden", failures.size === 0);
  for (const button of bar?.querySelectorAll("button") ?? []) button.disabled = failures.size > 0;
}

if (bar) {
  const whole = files.length === document.querySelectorAll(".index li").length;
  for (const [path, { decision }] of failures) {
    const file = byPath.get(path);
    // It has been saved after all, or can no longer be.
    if (file ? decisionOf(file) === decision || !file.querySelector(".decide") : whole) failures.delete(path);
  }
  showFailures();
}

/**
 * Waits for a busy service a few times.
 * @param {string} path
 * @param {string} decision
 */
async function put(path, decision) {
  for (let tries = 1; ; tries++) {
    const answer = await fetch(`/api/v1/reviews/${page.dataset.review}/decisions`, {
      method: "PUT",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ decisions: [{ path, decision }] }),
    });
    const seconds = Number(answer.headers.get("Retry-After"));
    if (!seconds || tries === 3) return answer;
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}

/**
 * @param {HTMLElement} file
 * @param {string} decision
 */
async function send(file, decision) {
  const path = file.dataset.path ?? "";
  let cause = "The service could not be reached.";
  try {
    const answer = await put(path, decision);
    const body = await answer.json();
    if (body.code === "review_stale" || body.code === "proposal_closed") {
      // What is still unsent would be refused too, so there is nothing to stay for.
      removeEventListener("beforeunload", stayWhileUnsent);
      location.reload();
    }
    if (!answer.ok) {
      cause = body.detail ?? `${body.title}.`;
      throw new Error(cause);
    }
    const result = body.files.find((/** @type {{path: string}} */ other) => other.path === path).decision;
    confirmed.set(file, { decision, result });
    failures.delete(path);
    bar?.querySelector(".accept")?.classList.toggle("primary", !body.blocked);
    // The decision is saved, so a failure here leaves only some words out of date.
    showing = showing.then(() => showStanding(file)).catch(() => {});
  } catch {
    failures.set(path, { message: `Your “${decision.replace("_", " ")}” was not saved. ${cause}`, decision });
  }
  unsent.shift();
  // The file shows what the server has, unless a later decision on it will bring its own answer.
  const saved = confirmed.get(file);
  if (saved && !unsent.includes(file)) show(file, saved.decision, saved.result);
  showFailures();
  showProgress();
}

/** @param {HTMLElement} file */
function visit(file) {
  file.focus({ preventScroll: true });
  file.scrollIntoView();
}

/**
 * Whether a person can see some of a file's changes, with nothing over them.
 * @param {Element} file
 */
function isInSight(file) {
  const changes = file.querySelector(".changes");
  if (!changes) return false;
  const box = changes.getBoundingClientRect();
  const top = Math.max(box.top, file.querySelector("header")?.getBoundingClientRect().bottom ?? 0, 0);
  const bottom = Math.min(box.bottom, bar?.getBoundingClientRect().top ?? innerHeight, innerHeight);
  const middle = document.elementFromPoint(box.left + box.width / 2, (top + bottom) / 2);
  return bottom - top >= Math.min(box.height - 1, 32) && file.contains(middle);
}

/** @param {HTMLElement} file */
function bringIntoSight(file) {
  visit(file);
  if (!isInSight(file)) file.querySelector(".changes")?.scrollIntoView();
}

// A key, be it Enter on a button, decides only a file that is in sight. Otherwise it shows the file.
page.addEventListener("click", (event) => {
  const file = event.target instanceof Element && event.target.closest(".decide button")?.closest(".file");
  if (!(file instanceof HTMLElement) || event.detail > 0 || isInSight(file)) return;
  event.preventDefault();
  bringIntoSight(file);
});

page.addEventListener("submit", (event) => {
  const { submitter } = event;
  if (!(submitter instanceof HTMLButtonElement)) return;
  const file = submitter.closest(".decide")?.closest(".file");
  if (!(file instanceof HTMLElement)) return;
  event.preventDefault();
  show(file, submitter.value, submitter.value);
  showProgress();
  unsent.push(file);
  sending = sending.then(() => send(file, submitter.value));

  if (submitter.value === "needs_changes") {
    file
      .querySelector(".composer:not([open]) summary")
      ?.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
  } else if (!submitter.matches(":focus")) {
    // Only a key moves on: the page must not slide away under a pointer.
    const at = files.indexOf(file);
    const open = [...files.slice(at), ...files.slice(0, at)].filter(
      (other) => other.querySelector(".decide") && decisionOf(other) === "pending",
    );
    const next = open.find((other) => other.querySelector(".turn")) ?? open[0];
    if (next) visit(next);
  }
});

// Any other form leaves the page, so it waits for the decisions before it.
page.addEventListener("submit", (event) => {
  if (event.target === bar && failures.size > 0) event.preventDefault();
  if (unsent.length === 0 || event.defaultPrevented) return;
  event.preventDefault();
  event.stopPropagation();
  sending.then(() => /** @type {HTMLFormElement} */ (event.target).requestSubmit(event.submitter));
});

/** @param {Event} event */
function stayWhileUnsent(event) {
  if (unsent.length > 0) event.preventDefault();
}
addEventListener("beforeunload", stayWhileUnsent);

page.addEventListener("current", ({ target }) => {
  const path = /** @type {HTMLElement} */ (target).dataset.path ?? "";
  bar?.querySelector("[name=folder]")?.setAttribute("value", path.replace(/[^/]*$/, "") || "./");
});

document.addEventListener("outdated", (event) => {
  if (/** @type {CustomEvent} */ (event).detail.changed) document.getElementById("news")?.removeAttribute("hidden");
});
