// Pauses the stream's polling while the tab is hidden, "Live" is unchecked, or a swap would discard a text
// selection or the keyboard focus. Restores the class list's scroll position after each swap.

let savedScrollTop = 0;
const getClassListElement = () => document.querySelector(".class-list");

document.addEventListener("htmx:beforeRequest", (event) => {
  const fragment = event.target;
  if (fragment.id !== "latest") return;
  const selection = getSelection();
  const hasTextSelection = !selection.isCollapsed && fragment.contains(selection.anchorNode);
  const hasKeyboardFocus = fragment.querySelector("a:focus-visible");
  const isLive = document.getElementById("live").checked;
  if (document.hidden || hasTextSelection || hasKeyboardFocus || !isLive) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", () => (savedScrollTop = getClassListElement()?.scrollTop ?? 0));
document.addEventListener("htmx:afterSwap", () => getClassListElement()?.scrollTo(0, savedScrollTop));
