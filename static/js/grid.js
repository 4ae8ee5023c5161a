// The grid: keyboard shortcuts, and tracking which tiles have been on screen, because only those are saved.
// The form is submitted with fetch, so that a failure preserves the checkboxes.

import { DoubleTapGuard } from "./double_tap.js";
import { maintainLeases, sendLeaseRequest } from "./leases.js";
import { BadRequestError, renderConnectionError, sendPost } from "./outbox.js";
import { isNativeKeyEvent, showToast } from "./upwell.js";

// The distance from a tweet's top and bottom edge at which it is hit-tested, to allow for rounding.
const EDGE_INSET_PX = 4;
const form = document.getElementById("grid");
const classMenu = document.querySelector(".class-choice select");
const tiles = [...document.querySelectorAll(".tile")];
const labelCheckboxes = tiles.map((tile) => tile.querySelector("[name=yes]"));
const skipCheckboxes = tiles.map((tile) => tile.querySelector("[name=skipped]"));
// For each tile, the edges of its text that have not been visible yet. A long text is read by scrolling.
const unseenEdges = tiles.map(() => new Set(["top", "bottom"]));
const doubleTapGuard = new DoubleTapGuard();

function getSeenIndices() {
  return [...tiles.keys()].filter((index) => !unseenEdges[index].size);
}

/** Record the edges that are in the viewport and not covered, for example by the sticky Confirm bar. */
function recordVisibleEdges() {
  tiles.forEach((tile, index) => {
    for (const edge of unseenEdges[index]) {
      const { left, width, top, bottom } = tile.querySelector(".tweet-text").getBoundingClientRect();
      const y = edge === "top" ? top + EDGE_INSET_PX : bottom - EDGE_INSET_PX;
      if (tile.contains(document.elementFromPoint(left + width / 2, y))) unseenEdges[index].delete(edge);
    }
  });
  renderCounts();
}

function renderCounts() {
  const seenIndices = getSeenIndices();
  const answeredIndices = seenIndices.filter((index) => !skipCheckboxes[index].checked);
  const positiveCount = answeredIndices.filter((index) => labelCheckboxes[index].checked).length;
  const skippedCount = seenIndices.length - answeredIndices.length;
  const unseenCount = tiles.length - seenIndices.length;
  const text = [
    `${positiveCount} yes, ${answeredIndices.length - positiveCount} no`,
    skippedCount ? `, ${skippedCount} skipped` : "",
    unseenCount ? ` · ${unseenCount} not seen yet, kept for the next screen` : "",
  ].join("");
  const status = document.getElementById("tally");
  // Screen readers announce every assignment.
  if (status.textContent !== text) status.textContent = text;
}

function setAllChecked(checked) {
  for (const checkbox of labelCheckboxes) checkbox.checked = checked;
  doubleTapGuard.lastAction = null;
  renderCounts();
}

document.addEventListener("keydown", (event) => {
  if (isNativeKeyEvent(event) || (event.key === "Enter" && event.target.closest("a, button, summary"))) return;
  const index = Math.max(labelCheckboxes.indexOf(event.target.closest(".tile")?.querySelector("[name=yes]")), 0);
  const columnCount = labelCheckboxes.filter((checkbox) => checkbox.offsetTop === labelCheckboxes[0].offsetTop).length;
  const offset = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount, ArrowDown: columnCount }[event.key];
  const keyHandlers = {
    enter: () => form?.requestSubmit(),
    s: () => skipCheckboxes[index]?.click(),
    a: () => form && setAllChecked(true),
    n: () => form && setAllChecked(false),
    z: () => document.getElementById("undo")?.requestSubmit(),
  };
  const handler = keyHandlers[event.key.toLowerCase()];
  if (offset && form) labelCheckboxes[index + offset]?.focus();
  else if (!handler) return;
  else if (!event.repeat) handler();
  event.preventDefault();
});

let isSubmitting = false;
form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSubmitting || doubleTapGuard.isDoubleTap("confirm")) return;
  // These tiles belong to the class that the page was rendered with, which the menu no longer shows.
  if (!classMenu.selectedOptions[0].defaultSelected) return classMenu.form.requestSubmit();
  recordVisibleEdges();
  const seenIds = getSeenIndices().map((index) => labelCheckboxes[index].value);
  if (!seenIds.length) return showToast("Scroll to the tweets first: only those that have been on screen are saved.");
  isSubmitting = true;
  const formData = new FormData(form);
  formData.set("tweets", seenIds.join(","));
  // The form's CSRF token is stale after a new login. sendPost puts the current token in a header.
  formData.delete("csrfmiddlewaretoken");
  try {
    location.replace((await sendPost(form.action, formData)).next);
  } catch (error) {
    isSubmitting = false;
    if (error instanceof BadRequestError) showToast(error.message, { isError: true });
    else renderConnectionError(error, "Your ticks are still here: confirm again when that is mended.");
  }
});

if (form) {
  const config = JSON.parse(document.getElementById("setup").textContent);
  const tweetIds = labelCheckboxes.map(({ value }) => Number(value));
  maintainLeases(config, () => tweetIds, () => isSubmitting || sendLeaseRequest(config, { renew: tweetIds }));
  form.addEventListener("change", ({ target }) => {
    unseenEdges[tiles.indexOf(target.closest(".tile"))].clear();
    doubleTapGuard.lastAction = null;
    renderCounts();
  });
  for (const eventType of ["scroll", "resize"]) addEventListener(eventType, recordVisibleEdges);
  recordVisibleEdges();
  // This page may be the result of the first tap on Confirm.
  doubleTapGuard.lastAction = "confirm";
  doubleTapGuard.startInterval();
  // The button is disabled in the HTML, because a native submission would include the unseen tiles.
  document.getElementById("confirm").disabled = false;
  labelCheckboxes[0].focus({ preventScroll: true });
}
if (document.querySelector("[data-wait]")) setTimeout(() => location.reload(), 3000);
