// The lifetime of a page's leases: they are renewed while it is open, and released when it is closed.

import { sendPost } from "./outbox.js";

// A fifth of the server's LEASE_DURATION, so that the leases outlast a few failed renewals.
const RENEWAL_INTERVAL_MS = 2 * 60_000;

/** POST `fields` for the screen in `config` without leasing more tweets. A failure is ignored, as leases expire. */
export function sendLeaseRequest({ url, screen, user }, fields) {
  sendPost(url, JSON.stringify({ ...fields, want: 0, screen, user })).catch(() => {});
}

/** Call `renewLeases` periodically, and release the leases on `getTweetIds()` when the page is closed. */
export function maintainLeases(config, getTweetIds, renewLeases) {
  setInterval(renewLeases, RENEWAL_INTERVAL_MS);
  // Timers do not run in a frozen tab or on a locked phone.
  document.addEventListener("visibilitychange", () => document.hidden || renewLeases());
  addEventListener("pagehide", () => {
    if (getTweetIds().length) sendLeaseRequest(config, { leave: getTweetIds() });
  });
  // A page from the back/forward cache has released its leases.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}
