// Keeps the lists of runs current, without losing the reader's place.

let chosen = "";

/** @param {string} id */
export function markRow(id) {
  chosen = id;
  for (const row of document.querySelectorAll("[data-run]"))
    row.ariaCurrent = String(row.getAttribute("data-run") === id);
}

/**
 * @param {Element} holder
 * @param {Element} fresh
 */
function refill(holder, fresh) {
  const focused = holder.querySelector(":focus");
  const place = focused?.matches("[data-run]") ? `[data-run="${focused.getAttribute("data-run")}"]` : "summary, a";
  const unfolded = holder.querySelector("details")?.open;
  holder.replaceChildren(...fresh.cloneNode(true).childNodes);
  if (unfolded) holder.querySelector("details")?.setAttribute("open", "");
  if (focused) /** @type {HTMLElement | null} */ (holder.querySelector(place))?.focus({ preventScroll: true });
}

document.addEventListener("outdated", (event) => {
  const news = new DOMParser().parseFromString(/** @type {CustomEvent} */ (event).detail.runs ?? "", "text/html");
  for (const fresh of news.querySelectorAll("[data-runs]")) {
    const holders = document.querySelectorAll(`[data-runs="${fresh.getAttribute("data-runs")}"]`);
    for (const holder of holders) refill(holder, fresh);
  }
  markRow(chosen);
});
