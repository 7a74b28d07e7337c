// Keeps the queue current without losing the reader's place or selection.

const queue = /** @type {HTMLElement} */ (document.getElementById("queue"));
const ticked = () => /** @type {HTMLInputElement[]} */ ([...queue.querySelectorAll("input:checked")]);

function count() {
  const label = document.getElementById("selected");
  if (label) label.textContent = `${ticked().length} selected`;
}

async function refresh() {
  const answer = await fetch(location.href);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const fresh = page.getElementById("queue");
  if (!fresh) return;

  const selection = new Set(ticked().map((box) => box.value));
  const place = queue.querySelector(".current")?.id ?? "";
  const focused = queue.contains(document.activeElement);
  queue.replaceChildren(...fresh.childNodes);
  document.title = page.title;
  for (const box of queue.querySelectorAll("input")) box.checked = selection.has(box.value);
  const row = document.getElementById(place);
  row?.classList.add("current");
  if (focused) row?.querySelector("a")?.focus({ preventScroll: true });
  count();
}

// A refresh that fails leaves the queue as it was, until the next change.
document.addEventListener("outdated", () => refresh().catch(() => {}));
queue.addEventListener("change", count);
count();
