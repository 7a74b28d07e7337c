// Ties comments and findings to their lines. The server lists them around each
// file; here they move to, or point at, the block that holds the line.

const page = /** @type {HTMLElement} */ (document.getElementById("review"));

/**
 * Finds the block that shows a line, and unfolds it.
 * @param {Element} file
 * @param {number} line
 */
function blockAt(file, line) {
  const blocks = [...file.querySelectorAll(".changes [data-line]")];
  const block = blocks.findLast((candidate) => Number(candidate.getAttribute("data-line")) <= line);
  block?.closest(".pr-fold")?.setAttribute("open", "");
  block?.closest(".pr-fold-rows")?.querySelector(".pr-fold")?.setAttribute("open", "");
  return block;
}

/**
 * @param {Element} note
 * @param {Element} block
 */
function attach(note, block) {
  if (block.matches("li")) return block.append(note);
  let last = block.closest(".pr-table") ?? block;
  while (last.nextElementSibling?.matches(".comment")) last = last.nextElementSibling;
  last.after(note);
}

/** @param {Element} file */
function spread(file) {
  for (const comment of file.querySelectorAll(".thread > .comment[data-at]")) {
    const block = blockAt(file, Number(comment.getAttribute("data-at")));
    if (block) attach(comment, block);
  }
}

/** @param {Element} file */
function gather(file) {
  const thread = file.querySelector(":scope > .thread");
  thread?.prepend(...file.querySelectorAll(".changes .comment"));
  thread?.append(...file.querySelectorAll(".composer"));
}

/**
 * Opens the comment form of a file, or of the discussion.
 * @param {Element} section
 * @param {Record<string, string>} fields
 * @param {(composer: Element) => void} [place]
 */
function compose(section, fields, place) {
  const composer = section.querySelector(".composer");
  if (!composer) return;
  place?.(composer);
  composer.setAttribute("open", "");
  for (const input of composer.querySelectorAll("input")) input.value = fields[input.name] ?? input.value;
  composer.querySelector("textarea")?.focus();
}

/** @param {Element} block */
function composeAt(block) {
  const fields = { line: block.getAttribute("data-line") ?? "", reply_to: "" };
  compose(block.closest("section") ?? page, fields, (composer) => attach(composer, block));
}

// One button follows the pointer from block to block.
const spot = Object.assign(document.createElement("button"), { className: "spot primary", textContent: "+" });
/** @type {Element} */
let pointedAt;
spot.addEventListener("click", () => composeAt(pointedAt));

page.addEventListener("pointerover", ({ target }) => {
  const block = target instanceof Element ? target.closest(".changes [data-line]") : null;
  const changes = block?.closest(".file:has(.composer) .changes");
  if (!block || !changes) return;
  pointedAt = block;
  spot.ariaLabel = `Comment on line ${block.getAttribute("data-line")}`;
  spot.style.top = `${block.getBoundingClientRect().top - changes.getBoundingClientRect().top}px`;
  if (spot.parentElement !== changes) changes.append(spot);
});

page.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const section = target.closest("section");
  if (!section) return;
  if (target.closest(".composer > summary")) {
    event.preventDefault();
    const selection = getSelection();
    const block = !selection?.isCollapsed && selection?.anchorNode?.parentElement?.closest(".changes [data-line]");
    if (block && section.contains(block)) composeAt(block);
    else compose(section, {});
  } else if (target.matches("[data-reply]")) {
    const comment = target.closest(".comment");
    const fields = { line: comment?.getAttribute("data-at") ?? "", reply_to: target.getAttribute("data-reply") ?? "" };
    compose(section, fields, (composer) => comment?.after(composer));
  } else if (target.matches("[data-finding]")) {
    page.querySelector(".pointed")?.classList.remove("pointed");
    const block = blockAt(section, Number(target.getAttribute("data-finding")));
    block?.classList.add("pointed");
    block?.scrollIntoView({ block: "center" });
  } else if (target.matches("[data-unfold]")) {
    const open = section.querySelector(".pr-fold:not([open])") !== null;
    for (const fold of section.querySelectorAll(".pr-fold")) fold.toggleAttribute("open", open);
  }
});

page.addEventListener("reset", ({ target }) => {
  const form = /** @type {HTMLFormElement} */ (target);
  form.reply_to.value = "";
  const section = form.closest("section");
  section?.querySelector(":scope > .thread")?.append(...section.querySelectorAll(".composer"));
  section?.focus({ preventScroll: true });
});

page.addEventListener("emptying", ({ target }) => gather(/** @type {Element} */ (target)));
page.addEventListener("filled", ({ target }) => spread(/** @type {Element} */ (target)));
for (const file of page.querySelectorAll(".file")) spread(file);
document.querySelector(".comment:target")?.scrollIntoView();
