// Refuses a file that is too large before it is sent, as a browser may not show
// an answer that comes while it is still sending.

const field = /** @type {HTMLInputElement} */ (document.querySelector("input[type=file]"));

field.addEventListener("change", () => {
  const tooLarge = (field.files?.[0]?.size ?? 0) > Number(field.dataset.most);
  field.setCustomValidity(tooLarge ? `This file is larger than ${field.dataset.mostText}, which is the limit.` : "");
  if (tooLarge) field.reportValidity();
});
