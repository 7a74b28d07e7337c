// Shows the preview while the person types. The server renders it, exactly as
// the library will.

const form = /** @type {HTMLFormElement} */ (document.getElementById("editor"));
const preview = /** @type {HTMLElement} */ (document.getElementById("preview"));
let timer = 0;
let asking = new AbortController();

async function render() {
  asking.abort();
  asking = new AbortController();
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  body.set("do", "preview");
  try {
    const answer = await fetch(form.action, { method: "POST", body, signal: asking.signal });
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("preview");
    if (fresh) preview.replaceChildren(...fresh.childNodes);
    preview.classList.toggle("outdated", !fresh);
  } catch {
    preview.classList.add("outdated");
  }
}

for (const type of ["input", "restored"]) {
  form.addEventListener(type, ({ target }) => {
    if (target instanceof Element && target.matches("[name=title], [name=description]")) return;
    clearTimeout(timer);
    timer = setTimeout(render, 300);
  });
}
