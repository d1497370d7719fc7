import type { MonoTypeOperatorFunction } from 'rxjs';
import { toHttp } from '../../../../sinks/http.js';
import { run } from '../../../../sinks/run.js';
import { sink } from '../../../../sinks/sink.js';
import { pull } from '../../../../sources/pull.js';
import { messageOf } from '../../../base/errors.js';
import type { RunEvent } from '../../../base/events.js';
import { silentLog, type Log } from '../../../base/log.js';
import { callable, MOST_ITEMS, type Rules } from '../../../base/options.js';
import { HttpError } from '../../../io/http/http-error.js';
import { urlRule } from '../../../io/http/url.js';
import type { Alert } from '../model/views.js';

export interface AlertOptions {
  /** Called when an instance fails or is stuck. What it throws is logged as a warning. */
  readonly onAlert?: (alert: Alert) => unknown;
  /** Each alert is posted here as JSON. Only its origin ever appears in a message. */
  readonly alertWebhook?: string | URL;
}

export const alertRules: Rules<AlertOptions> = { onAlert: callable, alertWebhook: urlRule };

type Delivery = MonoTypeOperatorFunction<Alert>;
type Missed = (cause: string, alert: Alert) => void;

const TIMEOUT_MS = 10_000;
const CONCURRENCY = 16;
/** So many batches may wait for a webhook that is down before `onAlert` has to wait too. */
const WAITING_BATCHES = 1000;
const UNTIL_IT_IS_BACK = { attempts: MOST_ITEMS, maxDelayMs: 30_000 };

/**
 * Passes a batch on once each of its alerts has gone to the callback and to the webhook, or has been
 * refused with a warning. It waits out the webhook's outages, and the two do not wait for each other.
 */
export function deliverAlerts(
  { onAlert, alertWebhook }: AlertOptions,
  log: Log,
): MonoTypeOperatorFunction<readonly Alert[]> {
  const missed: Missed = (cause, alert) => {
    log.warn(`${cause}, so it missed ${nameOf(alert)}.`);
  };
  const deliveries = [
    ...(onAlert ? [toCallback(onAlert, missed)] : []),
    ...(alertWebhook ? [toWebhook(new URL(alertWebhook), missed, log)] : []),
  ];
  return sink<readonly Alert[]>(
    (alerts, { signal }) =>
      Promise.all(
        deliveries.map((deliver) => run(pull(alerts).pipe(deliver), { signal, log: silentLog })),
      ),
    { name: 'alerts', concurrency: WAITING_BATCHES },
  );
}

const nameOf = ({ instanceId, type, workflow }: Alert): string =>
  `the '${type}' alert for instance ${instanceId} of '${workflow}'`;

function toCallback(onAlert: (alert: Alert) => unknown, missed: Missed): Delivery {
  return sink<Alert>((alert) => onAlert({ ...alert }), {
    timeoutMs: TIMEOUT_MS,
    onError: ({ value, error }) => {
      missed(`onAlert failed (${messageOf(error)})`, value);
    },
  });
}

function toWebhook(url: URL, missed: Missed, log: Log): Delivery {
  const post = toHttp<Alert>(url, { timeoutMs: TIMEOUT_MS, retry: UNTIL_IT_IS_BACK });
  // The error's own words have the URL's path, which is a webhook's secret.
  function causeOf(error: unknown): string {
    const status = error instanceof HttpError ? error.status : undefined;
    const outcome = status === undefined ? 'did not answer' : `answered ${status}`;
    return `The webhook at ${url.origin} ${outcome}`;
  }
  // A run for each alert, since an answer such as 404 fails the run, whatever `onError` says.
  function deliver(alert: Alert, { signal }: { signal: AbortSignal }) {
    const onEvent = (event: RunEvent): void => {
      if (event.type === 'outage') log.warn(`${causeOf(event.error)}, so ${nameOf(alert)} waits.`);
    };
    return run(pull([alert]).pipe(post), { signal, onEvent, log: silentLog });
  }
  return sink<Alert>(deliver, {
    concurrency: CONCURRENCY,
    onError: ({ value, error }) => {
      missed(causeOf(error), value);
    },
  });
}
