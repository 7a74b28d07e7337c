// Asks the address in data-live to answer once the page is out of date, and then
// raises "outdated" with the answer. A hidden tab asks nothing, as browsers allow few connections.

const live = /** @type {HTMLElement | null} */ (document.querySelector("[data-live]"));
let asking = new AbortController();

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * @param {HTMLElement} holder
 * @param {AbortSignal} signal
 */
async function watch(holder, signal) {
  while (!signal.aborted) {
    try {
      const answer = await fetch(holder.dataset.live ?? "", { signal });
      if (answer.status === 401) return;
      if (!answer.ok) throw new Error(answer.statusText);
      if (answer.status !== 204) {
        const detail = await answer.json();
        holder.dataset.live = detail.next;
        holder.dispatchEvent(new CustomEvent("outdated", { bubbles: true, detail }));
      }
      // A burst of changes costs one refresh a second.
      await pause(1000);
    } catch {
      await pause(5000);
    }
  }
}

function follow() {
  asking.abort();
  asking = new AbortController();
  if (live && !document.hidden) watch(live, asking.signal);
}

document.addEventListener("visibilitychange", follow);
follow();
