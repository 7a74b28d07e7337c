// What every form shares. The fields of a form marked data-keep are stored under
// that name as they are typed, and so outlive the tab. Signing out clears the store.

/** @param {HTMLFormElement} form */
const nameOf = (form) => `${document.body.dataset.subject}\n${form.dataset.keep}`;

/** @param {HTMLFormElement} form */
function store(form) {
  // A field marked data-fresh belongs to what its page shows, and must not come back on another.
  const kept = (/** @type {string} */ name) => !form.querySelector(`[name="${name}"][data-fresh]`);
  const fields = [...new FormData(form)].filter(([name, value]) => typeof value === "string" && kept(name));
  localStorage.setItem(nameOf(form), JSON.stringify(fields));
}

/** @param {HTMLFormElement} form */
function restore(form) {
  const stored = localStorage.getItem(nameOf(form));
  // A form that the server sent back already holds what was typed.
  if (!stored || form.hasAttribute("data-returned")) return;
  for (const [name, value] of JSON.parse(stored)) {
    const field = form.elements.namedItem(name);
    if (field && "value" in field) field.value = value;
  }
  form.closest("details")?.setAttribute("open", "");
  form.querySelector("[data-restored]")?.removeAttribute("hidden");
  form.dispatchEvent(new Event("restored", { bubbles: true }));
}

// The server redirects once it has saved a form, and answers directly otherwise.
const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
const sent = sessionStorage.getItem("sent");
sessionStorage.removeItem("sent");
if (sent && arrival.redirectCount > 0) localStorage.removeItem(sent);

// This waits for the page's other scripts, which may listen for "restored".
document.addEventListener("DOMContentLoaded", () => {
  for (const form of document.forms) if (form.dataset.keep) restore(form);
});

/**
 * @param {string} type
 * @param {(form: HTMLFormElement) => void} act
 */
function onKeptForm(type, act) {
  document.addEventListener(type, ({ target }) => {
    const form = target instanceof Element ? target.closest("form") : null;
    if (form?.dataset.keep) act(form);
  });
}

onKeptForm("input", store);
onKeptForm("submit", (form) => sessionStorage.setItem("sent", nameOf(form)));
onKeptForm("reset", (form) => {
  localStorage.removeItem(nameOf(form));
  form.closest("details")?.removeAttribute("open");
  // Resetting does not undo what was put in hidden fields.
  if (form.querySelector("[data-restored]:not([hidden])")) location.reload();
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.hasAttribute("data-submit")) target.form?.requestSubmit();
});

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.getAttribute("data-copy") ?? "");
    await navigator.clipboard.writeText(source?.textContent ?? "");
    button.textContent = "Copied";
  });
}
