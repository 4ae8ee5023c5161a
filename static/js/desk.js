// The annotation desk: a prefetch buffer of leased tweets, keyboard shortcuts, and a sync loop that keeps one
// request in flight. Each request saves the oldest pending command and refills the buffer.

import { DoubleTapGuard } from "./double_tap.js";
import { maintainLeases } from "./leases.js";
import { BadRequestError, createIdempotencyKey, Outbox, renderConnectionError, sendPost } from "./outbox.js";
import { AnnotationPanel, getElement } from "./sheet.js";
import { isNativeKeyEvent, showToast } from "./upwell.js";

const BUFFER_SIZE = 5;
const RETRY_DELAY_MS = 2000;
// The server's limit. Each undo adds a tweet to the buffer.
const MAX_RENEWED_IDS = 100;
const CONFLICT_MESSAGE = "A colleague answered differently. Your answer is kept, and an administrator will settle the two.";
// The shortcuts that decide the current tweet and display the next.
const ADVANCING_KEYS = ["enter", "n", "s"];
const config = JSON.parse(getElement("setup").textContent);
const outbox = new Outbox(`${config.home} ${config.user}`);
const panel = new AnnotationPanel(config);
const doubleTapGuard = new DoubleTapGuard();
// The first tweet is the one on screen.
const bufferedTweets = config.first;
// One { command, tweet } for each command that can be undone.
const undoStack = [];
let classSetVersion = config.version;
let emptyQueueStatus, syncError, isSyncing, isRenewalDue, retryTimer;

function renderEmptyState() {
  const [title, reason, actions] = getElement("empty").children;
  const loadingText = syncError ? "Waiting for the server" : "Finding tweets…";
  title.textContent = emptyQueueStatus ? "Nothing to label here just now" : loadingText;
  reason.textContent = emptyQueueStatus?.reason ?? "";
  actions.hidden = !emptyQueueStatus;
  getElement("unskip").hidden = !emptyQueueStatus?.skipped;
  actions.lastElementChild.hidden = !undoStack.length;
  panel.tweet = null;
}

function renderDesk() {
  const [tweet] = bufferedTweets;
  getElement("desk").hidden = !tweet;
  getElement("empty").hidden = Boolean(tweet);
  if (!tweet) renderEmptyState();
  else if (tweet !== panel.tweet) {
    panel.showTweet(tweet);
    doubleTapGuard.startInterval();
  }
  const labelCount = undoStack.filter(({ command }) => command.kind === "label").length;
  const pendingCount = outbox.commands.length;
  getElement("tally").textContent = `${labelCount} decided · ${pendingCount ? `${pendingCount} to save` : "all saved"}`;
  const pendingText = `${pendingCount} unsent decision${pendingCount === 1 ? " is" : "s are"} kept in this browser`;
  renderConnectionError(syncError, pendingCount ? `${pendingText}, to be saved as soon as possible.` : "Nothing is lost.");
}

function getBufferedTweetIds() {
  return bufferedTweets.map(({ id }) => id);
}

/** Return the ids of the tweets that are in the buffer or have a pending command. */
function getHeldTweetIds() {
  return [...getBufferedTweetIds(), ...outbox.commands.map(({ tweet }) => tweet)];
}

/** Remove `lostIds` from the buffer. The current tweet is removed only if `command` failed to bring it back. */
function removeLostTweets(lostIds, command) {
  const [currentTweet] = bufferedTweets;
  const isFailedUndo = (id) => command?.kind === "undo" && command.tweet === id && !command.keepsTweet;
  const retainedTweets = bufferedTweets.filter(({ id }) => !lostIds.includes(id) || (id === currentTweet.id && !isFailedUndo(id)));
  bufferedTweets.splice(0, bufferedTweets.length, ...retainedTweets);
  if (lostIds.some(isFailedUndo)) showToast("A colleague has that tweet now, so it stays with them.");
  if (bufferedTweets[0] === currentTweet) return;
  // A flag or an Enter that is under way was meant for the removed tweet.
  getElement("flag").close();
  doubleTapGuard.lastAction = "enter";
}

/** Send the oldest pending command and refill the buffer. Repeat until the outbox is empty. */
async function syncWithServer() {
  if (isSyncing) return;
  isSyncing = true;
  clearTimeout(retryTimer);
  const [command] = outbox.commands;
  const isLastRequest = outbox.commands.length <= 1;
  const body = {
    move: command,
    want: isLastRequest ? Math.max(BUFFER_SIZE - bufferedTweets.length, 0) : 0,
    held: getHeldTweetIds(),
    renew: isLastRequest && isRenewalDue ? getBufferedTweetIds().slice(0, MAX_RENEWED_IDS) : undefined,
    version: classSetVersion,
    screen: config.screen,
    user: config.user,
  };
  try {
    const response = await sendPost(config.url, JSON.stringify(body));
    if (command) outbox.dequeue();
    if (body.renew) isRenewalDue = false;
    if (response.lost) removeLostTweets(response.lost, command);
    if (response.conflict) showToast(CONFLICT_MESSAGE, { durationSeconds: 15 });
    const heldIds = getHeldTweetIds();
    bufferedTweets.push(...response.tweets.filter(({ id }) => !heldIds.includes(id)));
    emptyQueueStatus = response.empty;
    syncError = null;
    if (response.classes) {
      classSetVersion = response.version;
      panel.setClasses(response.classes);
      showToast("The classes have changed.");
    }
  } catch (error) {
    if (error instanceof BadRequestError && command) {
      outbox.dequeue();
      showToast(`Not saved: ${error.message}`, { isError: true, durationSeconds: 15 });
    } else syncError = error;
  }
  isSyncing = false;
  renderDesk();
  const shouldPoll = !bufferedTweets.length && emptyQueueStatus?.wait && !outbox.commands.length;
  if (syncError || shouldPoll) retryTimer = setTimeout(syncWithServer, RETRY_DELAY_MS);
  else if (outbox.commands.length || isRenewalDue || !(bufferedTweets.length || emptyQueueStatus)) syncWithServer();
}

function enqueueCommand(command) {
  outbox.enqueue(command);
  emptyQueueStatus = null;
  renderDesk();
  syncWithServer();
}

/** Enqueue an undoable command of this `kind` for the current tweet, and advance to the next tweet. */
function completeTweet(kind, fields) {
  const tweet = bufferedTweets.shift();
  const command = { kind, token: createIdempotencyKey(), tweet: tweet.id, queue: tweet.queue, ...fields };
  undoStack.push({ command, tweet });
  enqueueCommand(command);
  getElement("sheet").scrollIntoView({ block: "nearest" });
}

function labelTweet(positiveClassIds) {
  const { hint: suggestion, labelVersion } = bufferedTweets[0];
  completeTweet("label", {
    yes: positiveClassIds,
    labelVersion,
    shown: panel.classes.map(({ id }) => id),
    suggested: suggestion && panel.filterClassIds(suggestion.suggested),
  });
}

function undoLastCommand() {
  if (!undoStack.length) return showToast("There is nothing to undo.");
  const { command, tweet } = undoStack.pop();
  bufferedTweets.splice(0, bufferedTweets.length, tweet, ...bufferedTweets.filter(({ id }) => id !== tweet.id));
  const keepsTweet = command.kind === "urgent";
  if (keepsTweet) {
    tweet.urgent = !command.urgent;
    panel.showTweet(tweet);
  }
  enqueueCommand({ kind: "undo", token: command.token, tweet: tweet.id, keepsTweet });
}

function toggleUrgent() {
  const [tweet] = bufferedTweets;
  tweet.urgent = !tweet.urgent;
  panel.showTweet(tweet);
  const { id, queue, urgent } = tweet;
  const command = { kind: "urgent", token: createIdempotencyKey(), tweet: id, queue, urgent };
  undoStack.push({ command, tweet });
  enqueueCommand(command);
}

function openFlagDialog() {
  getElement("note").value = "";
  getElement("flag").showModal();
}

const KEY_HANDLERS = {
  enter: () => labelTweet(bufferedTweets[0].checkedClassIds),
  n: () => labelTweet([]),
  s: () => completeTweet("skip"),
  f: openFlagDialog,
  u: toggleUrgent,
  z: undoLastCommand,
  "/": () => getElement("filter").focus(),
  "?": () => getElement("help").showModal(),
};

/** Return the handler for `key`, if any. Without a current tweet, only undo and help are available. */
function findKeyHandler(key) {
  if (!bufferedTweets.length) return "z?".includes(key) ? KEY_HANDLERS[key] : null;
  const matchingClass = panel.classes.find((tweetClass) => tweetClass.key === key);
  return KEY_HANDLERS[key] ?? (matchingClass && (() => panel.toggleClass(matchingClass.id)));
}

/** Run the handler for `key`, if any, unless this is the second half of a double tap. */
function runKeyHandler(key) {
  if (ADVANCING_KEYS.includes(key) && doubleTapGuard.isDoubleTap(key)) return;
  const handler = findKeyHandler(key);
  if (!handler) return;
  doubleTapGuard.lastAction = key;
  handler();
}

document.addEventListener("keydown", (event) => {
  const dialog = event.target.closest("dialog");
  const isNative = isNativeKeyEvent(event) || (event.key === "Enter" && event.target.closest("a, button, summary"));
  // A closed dialog keeps the focus until the next frame, and must not swallow shortcuts until then.
  if (dialog ? dialog.open : isNative) return;
  // On a non-Latin keyboard layout, such as Arabic or Devanagari, use the physical key code.
  const key = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "");
  if (!key || !findKeyHandler(key.toLowerCase())) return;
  event.preventDefault();
  if (!event.repeat) runKeyHandler(key.toLowerCase());
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-do]");
  // Blur after a pointer click, so that Enter confirms the label instead of activating the button again.
  if (event.detail) button?.blur();
  if (button) runKeyHandler(button.dataset.do);
});

getElement("classes").addEventListener("change", () => (doubleTapGuard.lastAction = null));

getElement("flag").addEventListener("submit", ({ submitter }) => {
  if (!submitter.value) return;
  doubleTapGuard.lastAction = "enter";
  completeTweet("flag", { note: getElement("note").value });
});

addEventListener("online", syncWithServer);
// A renewal goes through the sync loop, so that it cannot overtake a command on the same tweet.
maintainLeases(config, getBufferedTweetIds, () => {
  isRenewalDue = true;
  syncWithServer();
});

panel.setClasses(config.classes);
renderDesk();
syncWithServer();
