import type { MonoTypeOperatorFunction } from 'rxjs';
import { toHttp } from '../../../../sinks/http.js';
import { run } from '../../../../sinks/run.js';
import { sink } from '../../../../sinks/sink.js';
import { pull } from '../../../../sources/pull.js';
import { messageOf } from '../../../base/errors.js';
import type { Log } from '../../../base/log.js';
import { callable, type Rules } from '../../../base/options.js';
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

/**
 * Passes a batch on once each of its alerts has gone to the callback and to the webhook, or has been
 * given up with a warning. It never fails, and the two do not wait for each other.
 */
export function deliverAlerts(
  { onAlert, alertWebhook }: AlertOptions,
  log: Log,
): MonoTypeOperatorFunction<readonly Alert[]> {
  const missed: Missed = (cause, { instanceId, type, workflow }) => {
    const alert = `the '${type}' alert for instance ${instanceId} of '${workflow}'`;
    log.warn(`${cause}, so it missed ${alert}.`);
  };
  const deliveries = [
    ...(onAlert ? [toCallback(onAlert, missed)] : []),
    ...(alertWebhook ? [toWebhook(new URL(alertWebhook), missed)] : []),
  ];
  return sink<readonly Alert[]>(
    (alerts, { signal }) =>
      Promise.all(deliveries.map((deliver) => run(pull(alerts).pipe(deliver), { signal }))),
    { name: 'alerts', concurrency: CONCURRENCY },
  );
}

function toCallback(onAlert: (alert: Alert) => unknown, missed: Missed): Delivery {
  return sink<Alert>((alert) => onAlert({ ...alert }), {
    timeoutMs: TIMEOUT_MS,
    onError: ({ value, error }) => {
      missed(`onAlert failed (${messageOf(error)})`, value);
    },
  });
}

function toWebhook(url: URL, missed: Missed): Delivery {
  const post = toHttp<Alert>(url, { timeoutMs: TIMEOUT_MS });
  // A run for each alert, since `toHttp` fails its run after an outage, whatever `onError` says.
  return sink<Alert>((alert, { signal }) => run(pull([alert]).pipe(post), { signal }), {
    concurrency: CONCURRENCY,
    onError: ({ value, error }) => {
      // The error's own words have the URL's path, which is a webhook's secret.
      const status = error instanceof HttpError ? error.status : undefined;
      const outcome = status === undefined ? 'did not answer' : `answered ${status}`;
      missed(`The webhook at ${url.origin} ${outcome}`, value);
    },
  });
}
