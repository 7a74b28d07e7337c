// What every form shares.

// A form that leaves the page says so while it waits, in its own words if it has data-waiting.
const sending = /** @type {HTMLElement} */ (document.getElementById("sending"));
addEventListener("submit", ({ target, defaultPrevented }) => {
  if (defaultPrevented || !(target instanceof HTMLFormElement) || target.getAttribute("method") !== "post") return;
  sending.textContent = target.dataset.waiting ?? "Sent. Waiting for the answer…";
});

// A browser may keep a page that it was told not to store. Whoever goes back to it must be signed in still.
addEventListener("pagehide", ({ persisted }) => document.body.toggleAttribute("hidden", persisted));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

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
