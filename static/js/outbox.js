// At-least-once delivery of annotation commands: each stays in localStorage until the server has responded.

/** HTTP 400: the server rejected the request, so it must not be retried. */
export class BadRequestError extends Error {}
/** HTTP 401, 403 or 404: the session has expired, or the user has lost access to the project. */
export class AuthorizationError extends Error {}

export const createIdempotencyKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** POST `body` to `url` and return the parsed JSON, or null for HTTP 204. Throws for any status but 2xx. */
export async function sendPost(url, body) {
  // Read the cookie for each request, because a login in another tab rotates the token.
  const csrfToken = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? "";
  const headers = { Accept: "application/json", "X-CSRFToken": csrfToken };
  const signal = AbortSignal.timeout(30_000);
  const response = await fetch(url, { method: "POST", headers, body, keepalive: true, signal });
  if (response.ok) return response.status === 204 ? null : response.json();
  if (response.status === 400) throw new BadRequestError(await response.text());
  throw [401, 403, 404].includes(response.status) ? new AuthorizationError() : new Error(response.statusText);
}

/** Show a notice with the cause of `error` followed by `recoveryMessage`, or hide it if there is no `error`. */
export function renderConnectionError(error, recoveryMessage) {
  const notice = document.getElementById("trouble");
  const isUnauthorized = error instanceof AuthorizationError;
  const cause = isUnauthorized ? "Your log-in has expired, or no longer lets you label here." : "The server cannot be reached.";
  notice.hidden = !error;
  notice.querySelector("a").hidden = !isUnauthorized;
  if (error) notice.querySelector("span").textContent = `${cause} ${recoveryMessage}`;
}

/** A FIFO queue of one user's pending commands in one project, persisted across page loads. */
export class Outbox {
  // Each command has its own storage key, so that two tabs cannot overwrite each other's commands.
  constructor(namespace) {
    this.keyPrefix = `upwell ${namespace} `;
    this.storageKeys = Object.keys(localStorage).filter((key) => key.startsWith(this.keyPrefix)).sort();
    this.commands = this.storageKeys.map((key) => JSON.parse(localStorage.getItem(key)));
    this.lastTimestamp = 0;
  }

  enqueue(command) {
    this.lastTimestamp = Math.max(this.lastTimestamp + 1, Date.now());
    const storageKey = `${this.keyPrefix}${this.lastTimestamp} ${command.token}`;
    this.storageKeys.push(storageKey);
    this.commands.push(command);
    localStorage.setItem(storageKey, JSON.stringify(command));
  }

  dequeue() {
    this.commands.shift();
    localStorage.removeItem(this.storageKeys.shift());
  }
}
