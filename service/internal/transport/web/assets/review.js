// Decides files and switches views without leaving the page. Each control also
// works as the plain form or link that it is.

const page = /** @type {HTMLElement} */ (document.getElementById("review"));
const files = /** @type {HTMLElement[]} */ ([...page.querySelectorAll(".file")]);
const problem = document.getElementById("problem");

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
 * The server words who is still needed, so this asks it for the file's own page.
 * @param {HTMLElement} file
 */
async function showStanding(file) {
  const answer = await fetch(
    `/reviews/${page.dataset.review}?${new URLSearchParams({ file: file.dataset.path ?? "" })}`,
  );
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  for (const selector of [`#${file.id} .standing`, `.index a[href$="#${file.id}"] .name`, "#awaited"]) {
    const [part, now] = [document.querySelector(selector), fresh.querySelector(selector)];
    if (!(part instanceof HTMLElement && now)) continue;
    part.style.minHeight = `${part.getBoundingClientRect().height}px`; // so that no button slides under the pointer
    part.replaceChildren(...now.childNodes);
  }
  // The file's own page leads back to the whole one, which this may be.
  const first = page.querySelector("#awaited a");
  if (first instanceof HTMLAnchorElement && document.getElementById(first.hash.slice(1))) first.href = first.hash;
}

// Decisions show at once and are sent in order. One that fails is taken back.
let sending = Promise.resolve();
let showing = Promise.resolve();
let unsent = 0;
const confirmed = new Map(files.map((file) => [file, { decision: decisionOf(file), result: resultOf(file) }]));

/**
 * @param {HTMLElement} file
 * @param {string} decision
 */
async function send(file, decision) {
  const { path } = file.dataset;
  try {
    const answer = await fetch(`/api/v1/reviews/${page.dataset.review}/decisions`, {
      method: "PUT",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ decisions: [{ path, decision }] }),
    });
    const body = await answer.json();
    if (body.code === "review_stale" || body.code === "proposal_closed") {
      // What is still unsent would be refused too, so there is nothing to stay for.
      removeEventListener("beforeunload", stayWhileUnsent);
      location.reload();
    }
    if (!answer.ok) throw new Error(body.detail ?? body.title);
    const result = body.files.find((/** @type {{path: string}} */ other) => other.path === path).decision;
    confirmed.set(file, { decision, result });
    // Somebody else may disagree. A later decision of ours will bring its own answer.
    if (decisionOf(file) === decision) show(file, decision, result);
    problem?.setAttribute("hidden", "");
    // The decision is saved, so a failure here leaves only some words out of date.
    showing = showing.then(() => showStanding(file)).catch(() => {});
  } catch (error) {
    const last = confirmed.get(file);
    show(file, last?.decision ?? "pending", last?.result ?? "pending");
    problem?.replaceChildren(`Your decision on ${path} was not saved. ${error instanceof Error ? error.message : ""}`);
    problem?.removeAttribute("hidden");
  }
  showProgress();
  unsent--;
}

/** @param {HTMLElement} file */
function visit(file) {
  file.focus({ preventScroll: true });
  file.scrollIntoView();
}

page.addEventListener("submit", (event) => {
  const { submitter } = event;
  if (!(submitter instanceof HTMLButtonElement)) return;
  const file = submitter.closest(".decide")?.closest(".file");
  if (!(file instanceof HTMLElement)) return;
  event.preventDefault();
  show(file, submitter.value, submitter.value);
  showProgress();
  unsent++;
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
  if (unsent === 0 || event.defaultPrevented) return;
  event.preventDefault();
  event.stopPropagation();
  sending.then(() => /** @type {HTMLFormElement} */ (event.target).requestSubmit(event.submitter));
});

/** @param {Event} event */
function stayWhileUnsent(event) {
  if (unsent > 0) event.preventDefault();
}
addEventListener("beforeunload", stayWhileUnsent);

/**
 * @param {Element} file
 * @param {HTMLAnchorElement} link
 */
async function switchView(file, link) {
  const answer = await fetch(link.href);
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(file.id);
  const [changes, nextLink] = [fresh?.querySelector(".changes"), fresh?.querySelector("header [data-view]")];
  if (!changes) throw new Error("the answer lacks the file");
  file.dispatchEvent(new Event("emptying", { bubbles: true }));
  file.querySelector(".changes")?.replaceWith(changes);
  file.querySelector("header [data-view]")?.remove();
  if (nextLink) file.querySelector("header > :last-child > span")?.append(nextLink);
  if (file instanceof HTMLElement && !file.contains(document.activeElement)) file.focus({ preventScroll: true });
  file.dispatchEvent(new Event("filled", { bubbles: true }));
}

page.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[data-view]") : null;
  const file = link?.closest(".file");
  if (!file || !(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  switchView(file, link).catch(() => location.assign(link.href));
});

page.addEventListener("current", ({ target }) => {
  document.querySelector(".index [aria-current]")?.removeAttribute("aria-current");
  const entry = entryOf(/** @type {Element} */ (target));
  entry?.setAttribute("aria-current", "true");
  entry?.scrollIntoView({ block: "nearest" });
});

// A key must never decide a file that has been scrolled out of sight.
const inSight = new Set();
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) inSight[isIntersecting ? "add" : "delete"](target);
    if (inSight.has(page.querySelector(".file.current"))) return;
    files.find((file) => inSight.has(file))?.dispatchEvent(new Event("sighted", { bubbles: true }));
  },
  { rootMargin: "-64px 0px -80px" },
);
for (const file of files) watcher.observe(file);
(document.getElementById(location.hash.slice(1))?.closest(".file") ?? files[0])?.dispatchEvent(
  new Event("sighted", { bubbles: true }),
);

document.addEventListener("outdated", () => document.getElementById("news")?.removeAttribute("hidden"));
