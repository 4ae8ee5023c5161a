// Detects the second half of a double tap or double key press, which would apply to tweets that are unread.

const DOUBLE_TAP_INTERVAL_MS = 400;

export class DoubleTapGuard {
  /** The name of the user's latest action, or null after any other input. */
  lastAction = null;
  #displayedAt = 0;

  /** Start the interval. Call it whenever new tweets are displayed. */
  startInterval() {
    this.#displayedAt = Date.now();
  }

  /** Return whether `action` repeats `lastAction` within the interval. */
  isDoubleTap(action) {
    return action === this.lastAction && Math.abs(Date.now() - this.#displayedAt) < DOUBLE_TAP_INTERVAL_MS;
  }
}
