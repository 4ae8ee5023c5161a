// Toggles a tweet's urgent flag from a list, without a page load.

import { BadRequestError, sendPost } from "./outbox.js";
import { showToast } from "./upwell.js";

document.addEventListener("click", async ({ target: button }) => {
  if (!button.matches("button.urgent")) return;
  const link = button.parentElement.querySelector("a");
  const isUrgent = button.value === "1";
  try {
    await sendPost(`${link.href}mark/`, new URLSearchParams({ urgent: button.value }));
  } catch (error) {
    const cause = error instanceof BadRequestError ? error.message : "Check your connection, and that you are logged in.";
    return showToast(`The mark was not saved. ${cause}`, { isError: true });
  }
  const badge = Object.assign(document.createElement("span"), { className: "badge bad", textContent: "Urgent" });
  badge.dataset.urgent = "";
  if (isUrgent) link.before(badge);
  else button.parentElement.querySelector("[data-urgent]").remove();
  Object.assign(button, isUrgent ? { value: "0", textContent: "Not urgent" } : { value: "1", textContent: "Mark urgent" });
  showToast(isUrgent ? "It is on the project’s first page until someone takes it." : "It is no longer urgent.");
});
