// Loaded by every page: toasts, htmx error messages, and data attributes that replace inline event handlers.

let toastTimer;

/** Show `text` in a toast. If `durationSeconds` is 0, it stays until the next toast replaces it. */
export function showToast(text, { isError = false, durationSeconds = 5 } = {}) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  toast.classList.toggle("error", isError);
  toast.hidden = false;
  clearTimeout(toastTimer);
  if (durationSeconds) toastTimer = setTimeout(() => (toast.hidden = true), durationSeconds * 1000);
}

/** Return whether `event` is input to a field or has a modifier key, so that page shortcuts must ignore it. */
export function isNativeKeyEvent(event) {
  const field = event.target.closest?.("textarea, select, input:not([type=checkbox], [type=radio])");
  return Boolean(field) || event.ctrlKey || event.metaKey || event.altKey;
}

document.addEventListener("htmx:sendError", () => showToast("The server cannot be reached.", { isError: true }));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const hasMessage = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  showToast(hasMessage ? xhr.responseText : `That did not work (error ${xhr.status}).`, { isError: true });
});

// data-autosubmit on a form or a field submits the form on every change.
document.addEventListener("change", ({ target }) => {
  if (target.closest("[data-autosubmit]")) target.form?.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) window.print();
  if (target.matches("input[readonly]")) target.select();
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(target);
});

// On a narrow viewport the navigation scrolls horizontally, so scroll the current link into view.
const currentLink = document.querySelector(".side [aria-current]");
if (currentLink) currentLink.parentElement.scrollLeft = currentLink.offsetLeft - 120;
