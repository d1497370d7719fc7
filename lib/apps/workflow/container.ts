// The client that runs in a Job's container.
import { exhaustMap, interval, type Subscription } from 'rxjs';
import { messageOf, SluiceError } from '../../base/errors.js';
import type { Log } from '../../base/log.js';
import { describe } from '../../base/options.js';
import { retrying } from '../../base/retry.js';
import { HttpError } from '../../io/http/http-error.js';
import { isTransient } from '../../io/http/outcome.js';
import { exchange } from './http/exchange.js';
import { GONE, PROTOCOL_VERSION } from './model/container-protocol.js';
import type { AttemptOutcome, AttemptReport, RunOrder } from './model/messages.js';
import { loadActors } from './worker/load-actors.js';
import { LogKeeper } from './worker/log-keeper.js';
import { keepOwnOutput } from './worker/own-output.js';
import { runAttempt } from './worker/run-attempt.js';

const CHECK_EVERY_MS = 2000;
/** Long enough for a join's input. */
const TIMEOUT_MS = 120_000;
const BACKOFF = { delayMs: 100, maxDelayMs: 4000 };
/** About 5 minutes, since a wrong URL looks like an outage. */
const TRIES_FOR_ORDER = 100;
/** About an hour, since there is work to lose. */
const TRIES_FOR_REPORT = 1200;

export interface ContainerOptions {
  readonly url: string;
  readonly key: string;
  /** A module. */
  readonly actors?: string;
  readonly jobsDir?: string;
  /** Stops the attempt. Nothing more is reported, since only the cluster knows why. */
  readonly signal: AbortSignal;
  readonly log: Log;
}

/** `'dismissed'`: the attempt was ended without this container, as by a cancel. */
export type ContainerEnd = AttemptOutcome | { readonly status: 'dismissed' };

/** A proxy answers 404 while the service behind it is away. */
const isAway = (error: unknown): boolean =>
  isTransient(error) || (error instanceof HttpError && error.status === 404);

/** Fetches one attempt's order, runs it and reports. Rejects if the service cannot be told. */
export async function runContainer(options: ContainerOptions): Promise<ContainerEnd> {
  const { url, key: token, actors: module, jobsDir, log } = options;
  const dismissal = new AbortController();
  const signal = AbortSignal.any([options.signal, dismissal.signal]);

  const send = (path: string, body?: string): Promise<unknown> =>
    exchange({ url: new URL(url + path), token, body, timeoutMs: TIMEOUT_MS, signal });

  function dismissIfGone(answer: unknown): void {
    if (answer instanceof HttpError && answer.status === GONE) dismissal.abort();
  }

  function persist(path: string, attempts: number, body?: string): Promise<unknown> {
    const when = (error: unknown, attempt: number): boolean => {
      dismissIfGone(error);
      if (!isAway(error)) return false;
      if (attempt === 1) log.warn(`${messageOf(error)} Trying again.`);
      return true;
    };
    return retrying(() => send(path, body), { ...BACKOFF, attempts, when }, signal);
  }

  let checks: Subscription | undefined;
  let end: AttemptOutcome = { status: 'stopped' };
  let takesLog = false;
  let output: ReturnType<typeof keepOwnOutput> | undefined;
  async function deliver({ first, events, outcome, log: tail }: AttemptReport): Promise<void> {
    const body = JSON.stringify({ first, events, outcome, log: takesLog ? tail : undefined });
    if (!outcome && events.length === 0) {
      // A later report brings these lines too.
      if (takesLog) await send('/reports', body);
      return;
    }
    // A check that came after the outcome would take this attempt's own end for a dismissal.
    if (outcome) checks?.unsubscribe();
    await persist('/reports', TRIES_FOR_REPORT, body);
    if (outcome) end = outcome;
  }

  try {
    const answer = await persist('/order', TRIES_FOR_ORDER);
    const order = orderIn(answer);
    // A service of an earlier release would refuse the report.
    takesLog = Reflect.get(Object(answer), 'takesLog') === true;
    const keeper = new LogKeeper(order, deliver, [token]);
    output = keepOwnOutput(keeper, log);
    checks = interval(CHECK_EVERY_MS)
      .pipe(exhaustMap(() => send('').catch((error: unknown) => error)))
      .subscribe(dismissIfGone);
    const isNeeded = module !== undefined && order.actor !== undefined;
    const actors = isNeeded ? await loadActors(module) : undefined;
    const { report } = keeper;
    await runAttempt(order, {
      actors,
      jobsDir,
      signal,
      report,
      log: output.log,
      isEphemeral: true,
    });
    return end;
  } catch (error) {
    if (dismissal.signal.aborted) return { status: 'dismissed' };
    if (signal.aborted) return { status: 'stopped' };
    throw error;
  } finally {
    output?.stop();
    checks?.unsubscribe();
  }
}

function orderIn(answer: unknown): RunOrder {
  const { version, order } = answer as { version?: unknown; order: RunOrder };
  if (version === PROTOCOL_VERSION) return order;
  throw new SluiceError(
    `The service speaks version ${describe(version)}, and this image version ` +
      `${PROTOCOL_VERSION}. Build the image with the service's release of rx-sluice.`,
  );
}
