// A person who types a comment and then rejects or withdraws means it as the reason.
// This offers it as that, and lets the comment go once the proposal's page shows it.

const reason = document.querySelector("textarea[name=reason][data-of]");
const review = document.getElementById("review")?.dataset.review;

const unsent = () =>
  [...document.querySelectorAll(".composer textarea[name=body]")]
    .map((field) => /** @type {HTMLTextAreaElement} */ (field))
    .filter((field) => field.value.trim());

/** @param {HTMLTextAreaElement} field */
function asReason(field) {
  const path = field.closest(".file")?.getAttribute("data-path");
  return (path ? `${path}: ` : "") + field.value.trim();
}

/** @param {string | undefined} id That of a review. */
const keyOf = (id) => `${document.body.dataset.subject}\nunsent ${id}`;

// Not as the page goes, which is after signing out has cleared the storage.
for (const type of ["click", "submit"]) {
  addEventListener(type, () => review && sessionStorage.setItem(keyOf(review), JSON.stringify(unsent().map(asReason))));
}

function carry() {
  if (reason instanceof HTMLTextAreaElement) {
    /** @type {string[]} */
    const typed = JSON.parse(sessionStorage.getItem(keyOf(reason.dataset.of)) ?? "[]");
    reason.value = [reason.value, ...typed.filter((text) => !reason.value.includes(text))].filter(Boolean).join("\n\n");
  }
  const given = document.getElementById("reason")?.textContent ?? "";
  for (const field of unsent()) if (given.includes(field.value.trim())) field.form?.reset();
}

// A kept draft may come back after the page has loaded.
for (const type of ["load", "restored"]) addEventListener(type, carry);
