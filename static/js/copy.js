// Copies a one-time link or API token to the clipboard.

import { showToast } from "./upwell.js";

document.getElementById("copy")?.addEventListener("click", async () => {
  const field = document.getElementById("secret");
  field.select();
  // The Clipboard API needs a secure context, and a field network often has only plain HTTP.
  if (!navigator.clipboard) return showToast("Selected. Copy it with Ctrl+C, or a long press.");
  await navigator.clipboard.writeText(field.value);
  showToast("Copied.");
});
