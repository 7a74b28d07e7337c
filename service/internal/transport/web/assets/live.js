// Asks the address in data-live to answer once the page is out of date, and then
// raises "outdated". A hidden tab asks nothing, as browsers allow few connections.

const holder = /** @type {HTMLElement} */ (document.querySelector("[data-live]"));
let asking = new AbortController();

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {AbortSignal} signal */
async function watch(signal) {
  while (!signal.aborted) {
    try {
      const answer = await fetch(holder.dataset.live ?? "", { signal });
      if (answer.status === 401) return;
      if (!answer.ok) throw new Error(answer.statusText);
      if (answer.status !== 204) {
        holder.dataset.live = (await answer.json()).next;
        holder.dispatchEvent(new Event("outdated", { bubbles: true }));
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
  if (!document.hidden) watch(asking.signal);
}

document.addEventListener("visibilitychange", follow);
follow();
