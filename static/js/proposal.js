// The proposal page's keyboard shortcuts and dialogs. A control's data-key attribute names its shortcut.

import { isNativeKeyEvent, showToast } from "./upwell.js";

const getCheckboxes = () => [...document.querySelectorAll(".ranked [name=ticked]")];
const FOCUS_OFFSETS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

function getFocusedCheckbox() {
  return document.activeElement.closest(".ranked li")?.querySelector("[name=ticked]");
}

function moveFocus(offset) {
  const checkboxes = getCheckboxes();
  const index = getFocusedCheckbox() ? checkboxes.indexOf(getFocusedCheckbox()) + offset : 0;
  checkboxes[index]?.focus({ preventScroll: true });
  checkboxes[index]?.closest("li").scrollIntoView({ block: "nearest" });
}

function renderCheckedCount() {
  const checkedCount = getCheckboxes().filter((checkbox) => checkbox.checked).length;
  for (const counter of document.querySelectorAll("[data-ticked]")) counter.textContent = checkedCount;
}

/** Store the selection in the URL's `review` parameter, so that Back and reload restore it. */
function saveReviewState() {
  const items = getCheckboxes().map((checkbox) => {
    const isJudged = checkbox.closest("li").querySelector("[name=judged]");
    return checkbox.value + (checkbox.checked ? "y" : isJudged ? "n" : "u");
  });
  const url = new URL(location);
  url.searchParams.set("review", items.join("."));
  history.replaceState(history.state, "", url);
}

function openDialog(dialog) {
  dialog.showModal();
  dialog.querySelector("input")?.select();
}

/** Run the shortcut for the keydown `event`, and return whether there was one. */
function handleShortcut(event) {
  if (event.key in FOCUS_OFFSETS && getCheckboxes().length) {
    // While the focus is outside the list, the arrow keys scroll the page.
    if (event.key.startsWith("Arrow") && !getFocusedCheckbox()) return false;
    moveFocus(FOCUS_OFFSETS[event.key]);
  } else if (event.key === "x" && getCheckboxes().length) {
    getFocusedCheckbox()?.click();
    moveFocus(1);
  } else {
    const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!control || event.repeat) return false;
    control.click();
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  const dialog = document.querySelector("dialog[open]");
  if (!dialog) {
    // A closed dialog keeps the focus until the next frame, and must not swallow shortcuts until then.
    if ((!isNativeKeyEvent(event) || event.target.closest("dialog")) && handleShortcut(event)) event.preventDefault();
  } else if (event.key === "Enter" && !event.shiftKey && !event.isComposing && !event.target.matches("button")) {
    event.preventDefault();
    dialog.querySelector(".primary").click();
  }
});

document.addEventListener("click", ({ target }) => {
  const openButton = target.closest("[data-opens]");
  if (openButton) openDialog(document.getElementById(openButton.dataset.opens));
  if (target.closest("[data-closes]")) target.closest("dialog").close();
  if (target.closest("[data-tick-all]")) {
    const shouldCheck = getCheckboxes().some((checkbox) => !checkbox.checked);
    for (const checkbox of getCheckboxes()) checkbox.checked = shouldCheck;
    saveReviewState();
  }
  const checkbox = target.closest(".ranked li")?.querySelector("[name=ticked]");
  if (checkbox && !target.closest("a, input") && getSelection().isCollapsed) {
    checkbox.click();
    checkbox.focus({ preventScroll: true });
  }
  renderCheckedCount();
});

document.addEventListener("change", ({ target }) => {
  if (target.name === "ticked") saveReviewState();
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target.id !== "sheet") return;
  saveReviewState();
  const newCheckboxes = document.querySelectorAll(".ranked [data-fresh] [name=ticked]");
  (newCheckboxes[0] ?? getCheckboxes()[0])?.focus();
  const message = newCheckboxes.length ? `Newly listed: ${newCheckboxes.length}. Tick those that fit.` : "Re-ranked.";
  showToast(message, { durationSeconds: 3 });
});

renderCheckedCount();
// A page that was rendered for a rejected POST has a selection that its URL may lack.
if (document.querySelector("[role=alert]") && getCheckboxes().length) saveReviewState();
// The server sets data-open on a dialog whose form failed validation.
const invalidDialog = document.querySelector("dialog[data-open]");
if (invalidDialog) openDialog(invalidDialog);
