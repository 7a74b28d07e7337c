// A click never reaches a control that has only just come under a resting pointer:
// the second of a double click, or an impatient one as the next page arrives.
// This is no module, so that it runs before anything is shown.
{
  const settleTime = 500;

  /** @type {{x: number, y: number, slack: number} | null} The last click, until the pointer moves on. */
  let rest = JSON.parse(sessionStorage.getItem("pointer") ?? "null");

  /** @param {EventTarget | null} target */
  const actionOf = (target) => {
    const control = target instanceof Element ? target.closest("a, button, summary, label, input") : null;
    return { control, words: control?.textContent };
  };

  /** @typedef {ReturnType<typeof actionOf>} Action */
  const same = (/** @type {Action} */ a, /** @type {Action} */ b) => a.control === b.control && a.words === b.words;

  let clicked = actionOf(null);
  let under = clicked;
  let since = 0;

  /** @param {typeof rest} place */
  const restAt = (place) => {
    rest = place;
    sessionStorage.setItem("pointer", JSON.stringify(place));
  };

  /** @param {Action} action */
  const notice = (action) => {
    if (!same(action, under)) [under, since] = [action, performance.now()];
  };

  let frame = 0;
  new MutationObserver(() => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => rest && notice(actionOf(document.elementFromPoint(rest.x, rest.y))));
  }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

  /** @param {MouseEvent} event */
  const moveTo = ({ x, y }) => rest && Math.hypot(x - rest.x, y - rest.y) > rest.slack && restAt(null);
  addEventListener("pointermove", moveTo);
  for (const type of ["wheel", "keydown"]) addEventListener(type, () => rest && restAt(null), { passive: true });

  /** @param {PointerEvent} event */
  const guard = (event) => {
    const action = actionOf(event.target);
    // Keys and scripts have no pointer, and a label passes its click on.
    const passedOn = clicked.control instanceof HTMLLabelElement && clicked.control.control === action.control;
    if (event.detail === 0 || passedOn) return;
    moveTo(event);
    notice(action);
    const hasty = event.detail > 1 || (rest && performance.now() - since < settleTime);
    if (action.control && hasty && !same(action, clicked)) {
      event.preventDefault();
      event.stopImmediatePropagation();
      return;
    }
    clicked = action;
    restAt({ x: event.x, y: event.y, slack: event.pointerType === "touch" ? 24 : 4 });
  };
  addEventListener("click", guard, { capture: true });
}
