// Loads a review's files as they are reached, switches their views, and follows which
// one is in sight. Around each change a file gets the events "emptying" and "filled".

const page = /** @type {HTMLElement} */ (document.getElementById("review"));
const files = [...page.querySelectorAll(".file")];

/**
 * @param {Element} file
 * @returns {HTMLAnchorElement | null} The link to its own page, if it is not loaded.
 */
const deferred = (file) => file.querySelector(".unloaded [data-view]");

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {HTMLAnchorElement} link */
async function fetchChanges(link) {
  for (let tries = 1; ; tries++) {
    const answer = await fetch(`${link.pathname}/changes${link.search}`);
    const seconds = Number(answer.headers.get("Retry-After"));
    if (answer.ok) return new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!seconds || tries === 5) throw new Error(answer.statusText);
    await pause(1000 * seconds);
  }
}

/**
 * @param {Element} file
 * @param {HTMLAnchorElement} link
 */
async function fill(file, link) {
  const fresh = await fetchChanges(link);
  const [old, changes] = [file.querySelector(".changes"), fresh.querySelector(".changes")];
  if (!old || !changes) throw new Error("the answer lacks the file");
  // A gap is as high as the window, so only one of its ends is in sight. That end stays where it is.
  const fromBelow = old.matches(".unloaded") && old.getBoundingClientRect().bottom < innerHeight;
  const [{ bottom }, hadFocus] = [file.getBoundingClientRect(), file.contains(document.activeElement)];
  file.dispatchEvent(new Event("emptying", { bubbles: true }));
  old.replaceWith(changes);
  file.querySelector("header [data-view]")?.replaceWith(...fresh.querySelectorAll("body > header > *"));
  for (const button of file.querySelectorAll(".decide button")) button.removeAttribute("disabled");
  if (hadFocus && file instanceof HTMLElement && !file.contains(document.activeElement)) {
    file.focus({ preventScroll: true });
  }
  file.dispatchEvent(new Event("filled", { bubbles: true }));
  if (fromBelow) scrollBy(0, file.getBoundingClientRect().bottom - bottom);
}

/** @type {Map<Element, Promise<void>>} Each file is asked for once. After a failure its link tries again. */
const asked = new Map();

/** @param {Element} file */
function load(file) {
  const link = deferred(file);
  if (link && !asked.has(file)) {
    const note = link.previousElementSibling;
    note?.replaceChildren("Loading…");
    asked.set(
      file,
      fill(file, link).catch(() => note?.replaceChildren("This file could not be loaded.")),
    );
  }
  return asked.get(file);
}

/** How far a file is from the window, in windows. @param {Element} file */
function distance(file) {
  const { top, bottom } = file.getBoundingClientRect();
  return Math.max(0, top / innerHeight - 1, -bottom / innerHeight);
}

// One request at a time, for the nearest file: what is scrolled past costs nothing.
const near = new Set();
let loading = false;
async function loadNearest() {
  if (loading) return;
  const [next] = files.filter((file) => near.has(file) && !asked.has(file)).sort((a, b) => distance(a) - distance(b));
  if (!next) return;
  loading = true;
  await Promise.all([load(next), pause(50)]);
  loading = false;
  loadNearest();
}

const approach = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](target);
    loadNearest();
  },
  { rootMargin: "50% 0px 200%" },
);
for (const file of files.filter(deferred)) approach.observe(file);

page.addEventListener(
  "click",
  async (event) => {
    const control = event.target instanceof Element ? event.target.closest("a[data-view], [data-finding]") : null;
    const file = control?.closest(".file");
    if (!file || !(control instanceof HTMLElement) || event.ctrlKey || event.metaKey) return;
    if (control instanceof HTMLAnchorElement) {
      event.preventDefault();
      await asked.get(file);
      if (control.isConnected)
        asked.set(
          file,
          fill(file, control).catch(() => location.assign(control.href)),
        );
    } else if (deferred(file)) {
      // A finding can point at its line only once that is there.
      event.stopPropagation();
      await load(file);
      if (!deferred(file)) control.click();
    }
  },
  { capture: true },
);

const target = () => document.getElementById(location.hash.slice(1));

async function followLink() {
  const file = target()?.closest(".file");
  if (!file || file === target() || !deferred(file)) return;
  await load(file);
  target()?.scrollIntoView();
}
addEventListener("hashchange", followLink);
followLink();

page.addEventListener("current", ({ target }) => {
  document.querySelector(".index [aria-current]")?.removeAttribute("aria-current");
  const entry = document.querySelector(`.index a[href$="#${/** @type {Element} */ (target).id}"]`);
  const index = entry?.closest(".index");
  if (!entry || !index) return;
  entry.setAttribute("aria-current", "true");
  // scrollIntoView could move the page too, and in the middle of a click.
  const [inner, outer] = [entry.getBoundingClientRect(), index.getBoundingClientRect()];
  index.scrollBy(0, Math.min(inner.top - outer.top, 0) + Math.max(inner.bottom - outer.bottom, 0));
});

// The keys follow the reader: a file that is scrolled out of sight stops being the current one.
const inSight = new Set();
const sight = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) inSight[isIntersecting ? "add" : "delete"](target);
    if (inSight.has(page.querySelector(".file.current"))) return;
    files.find((file) => inSight.has(file))?.dispatchEvent(new Event("sighted", { bubbles: true }));
  },
  { rootMargin: "-64px 0px -80px" },
);
for (const file of files) sight.observe(file);
(target()?.closest(".file") ?? files[0])?.dispatchEvent(new Event("sighted", { bubbles: true }));
