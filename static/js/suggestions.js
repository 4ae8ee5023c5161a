// The overview's keys: U confirms the first suggested tweet as urgent, and X dismisses it.

import { isNativeKeyEvent } from "./upwell.js";

document.addEventListener("keydown", (event) => {
  if (isNativeKeyEvent(event) || event.repeat || !/^[ux]$/i.test(event.key)) return;
  document.querySelector(`#suggestions [aria-keyshortcuts="${event.key.toUpperCase()}"]`)?.click();
});

// A poll must not put another tweet first while the user is about to press a key, so the first is pinned.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  const firstId = document.querySelector("#suggestions [data-group]")?.dataset.group;
  if (detail.elt.id === "triage" && firstId) detail.parameters.pinned = firstId;
});
