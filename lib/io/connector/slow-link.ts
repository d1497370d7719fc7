/** Each attempt allows for a slower link than the last, up to this many. */
const MOST_ATTEMPTS = 100;

/** Nothing shows how far a request has been sent, so it gets the time that it takes at the slowest rate. */
export const sendingMs = (bytes: number, slowestBytesPerMs: number, attempt = 1): number =>
  (Math.min(attempt, MOST_ATTEMPTS) * bytes) / slowestBytesPerMs;
