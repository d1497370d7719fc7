// A slow statement and a dead link both look like silence. The socket's counters show a slow link,
// and the server, asked over a connection of its own, knows whether it is still at work.
import { every } from '../../base/clock.js';
import { withDeadline } from '../../base/deadline.js';
import type { Wire } from './dialect.js';
import { LostConnectionError, NoAnswerError } from './errors.js';

/** The silence after which the server is asked. */
const QUIET_MS = 15_000;
const ASKING_MS = 10_000;
const TICK_MS = 500;

/** What was sent may lie unseen in the buffers along the link, and is given this long to arrive. */
const UPLOAD = { bytesPerMs: 20, leastBytes: 16 * 2 ** 10, mostMs: 25_000 };

/** How slow the link of one pool has turned out to be. */
interface Link {
  slowness: number;
}
const links = new WeakMap<object, Link>();

export interface SilenceWatch {
  /** Stands for the pool. */
  readonly pool: object;
  /** Nothing while there is no connection, or for a client that is not known. */
  readonly wire: () => Wire | undefined;
  /** `null` leaves it to the server's word. */
  readonly timeoutMs: number | null;
}

/** Waits for `work`, until its connection is found dead or has shown no life for `timeoutMs`. */
export async function untilSilent<R>(
  work: (signal: AbortSignal) => PromiseLike<R>,
  watch: SilenceWatch,
  signals: readonly (AbortSignal | undefined)[],
): Promise<R> {
  const { pool, timeoutMs } = watch;
  const link = links.get(pool) ?? { slowness: 1 };
  links.set(pool, link);
  const [silent, ended] = [new AbortController(), new AbortController()];
  const limitMs = timeoutMs ?? Infinity;
  const tickMs = Math.min(TICK_MS, limitMs / 4);
  const patienceMs = Math.min(QUIET_MS, limitMs);
  let seen = watch.wire()?.traffic();
  let answeredAt = seen?.sent ?? 0;
  let [quietMs, askAtMs, isAsking] = [0, patienceMs, false];
  const noteLife = (): void => void ([quietMs, askAtMs] = [0, patienceMs]);

  async function judge(wire: Wire | undefined, uploadMs: number): Promise<void> {
    const before = seen;
    const isStillSilent = () => !timer.closed && seen === before && wire?.isWaiting() !== false;
    const isLate = quietMs >= limitMs + uploadMs;
    const idleSeconds = Math.floor(patienceMs / 1500);
    isAsking = true;
    const state =
      wire &&
      (await withDeadline((signal) => wire.inquire({ signal, isStillSilent, idleSeconds }), {
        timeoutMs: Math.min(ASKING_MS, Math.max(limitMs, 1000)),
        signals: [ended.signal],
      }).catch(() => undefined));
    isAsking = false;
    askAtMs = Math.min(askAtMs + patienceMs, limitMs);
    if (state === 'working' || (state !== 'lost' && !isStillSilent())) noteLife();
    else if (state === 'lost' || isLate) {
      // The next attempt has longer, so that a link of any speed carries it in the end.
      if (uploadMs > 0) link.slowness *= 2;
      const problem = `The database gave no answer in ${isLate ? limitMs : patienceMs} ms`;
      silent.abort(
        state === 'lost'
          ? new LostConnectionError(`${problem}, and has no statement from this connection.`)
          : new NoAnswerError(`${problem}. If the query is that slow, raise timeoutMs.`),
      );
    }
  }

  const timer = every(tickMs, () => {
    const wire = watch.wire();
    const now = wire?.traffic();
    // Ticks are counted, so that a blocked event loop is not taken for silence.
    quietMs += tickMs;
    if (now && (now.sent !== seen?.sent || now.received !== seen.received)) {
      // All that was sent since the last tick may have come after the answer.
      if (seen && now.received !== seen.received) answeredAt = seen.sent;
      seen = now;
      noteLife();
    } else if (wire && !wire.isWaiting()) noteLife();
    const uploadMs = link.slowness * uploadTime((seen?.sent ?? 0) - answeredAt);
    if (!isAsking && quietMs >= askAtMs + uploadMs) void judge(wire, uploadMs);
  });
  try {
    return await withDeadline(work, { timeoutMs: null, signals: [...signals, silent.signal] });
  } finally {
    timer.unsubscribe();
    if (isAsking) ended.abort();
  }
}

const uploadTime = (bytes: number): number =>
  bytes < UPLOAD.leastBytes ? 0 : Math.min(UPLOAD.mostMs, bytes / UPLOAD.bytesPerMs);
