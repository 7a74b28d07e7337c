// A person who types a comment and then rejects or withdraws means it as the reason.
// This offers it as that, and lets the comment go once the proposal's page shows it.

const closing = /** @type {HTMLFormElement | null} */ (document.querySelector("form[data-closes]"));
const reason = closing?.querySelector("textarea");
const review = closing?.dataset.closes ?? document.getElementById("review")?.dataset.review;
const key = `${document.body.dataset.subject}\nunsent ${review}`;

const unsent = () =>
  [...document.querySelectorAll(".composer textarea[name=body]")]
    .map((field) => /** @type {HTMLTextAreaElement} */ (field))
    .filter((field) => field.value.trim());

/** @param {HTMLTextAreaElement} field */
function asReason(field) {
  const path = field.closest(".file")?.getAttribute("data-path");
  return (path ? `${path}: ` : "") + field.value.trim();
}

// Only on the way there: a page may also be left by signing out, which must leave no text behind.
for (const way of document.querySelectorAll("#finish [value=reject], #withdraw")) {
  way.addEventListener("click", () => sessionStorage.setItem(key, JSON.stringify(unsent().map(asReason))));
}

// From then on the reason is a draft of its own, and what was reworded must not come back.
reason?.addEventListener("input", () => sessionStorage.removeItem(key));

function carry() {
  if (reason) {
    /** @type {string[]} */
    const typed = JSON.parse(sessionStorage.getItem(key) ?? "[]");
    reason.value = [reason.value, ...typed.filter((text) => !reason.value.includes(text))].filter(Boolean).join("\n\n");
  }
  const given = document.getElementById("reason")?.textContent ?? "";
  for (const field of unsent()) {
    // A suggested text is no part of the reason.
    if (given.includes(asReason(field)) && !field.form?.querySelector("[name=suggests]:checked")) field.form?.reset();
  }
}

// A kept draft may come back after the page has loaded.
for (const type of ["load", "restored"]) addEventListener(type, carry);
