import { randomUUID } from 'node:crypto';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { TimeoutError } from '../../base/errors.js';
import { outageRetry } from '../../base/retry.js';
import { connectorSink, recordsOf } from '../../io/connector/sink.js';
import { HttpError } from '../../io/http/http-error.js';
import { isTransient, wasNotSent } from '../../io/http/outcome.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import { deliver } from './deliver.js';
import type { SenderSettings } from './options.js';
import { isUnsafeToRepeat, requestFor } from './request.js';

/** A server that is only slow has stored each of them, unless it honours the key. */
const MOST_TIMEOUTS = 3;

/** What the attempts to send one item have in common. */
interface Sending {
  readonly item: unknown;
  readonly key: string;
  mayHaveLanded: boolean;
  timeouts: number;
}

const isOutage = (error: unknown): boolean =>
  isTransient(error) || (error instanceof HttpError && error.outcome === 'fail');

/** The server never began on the request, so it had no effect and is no record's fault. */
const wasTurnedAway = (error: unknown): boolean =>
  wasNotSent(error) ||
  (error instanceof HttpError && [408, 425, 429, 503].includes(error.status ?? 0));

function suspicionOf(error: unknown): 'likely' | 'possible' | undefined {
  if (!isTransient(error) || wasTurnedAway(error)) return undefined;
  return error instanceof HttpError && error.status === 500 ? 'likely' : 'possible';
}

/** The sink behind `toHttp`. */
export function httpSink<Item>(settings: SenderSettings<Item>): MonoTypeOperatorFunction<Item> {
  const lastStraws = new WeakSet<object>();
  const usual = outageRetry(settings.retry, isTransient);
  const when = (error: unknown, attempt: number): boolean =>
    !lastStraws.has(error as object) && (usual.when?.(error, attempt) ?? true);
  const retry = settings.retry?.attempts === undefined ? { ...usual, when } : usual;

  return connectorSink('toHttp', { ...settings, retry }, () => {
    const byLane = new Map<number, Sending>();

    async function write(item: Item, { signal, attempt, lane }: HandlerContext): Promise<void> {
      if (recordsOf(item).length === 0) return;
      let sending = byLane.get(lane);
      // The half of a batch that meets an outage begins again at attempt 1.
      if (!sending || (attempt === 1 && !(Array.isArray(item) && item === sending.item))) {
        sending = { item, key: randomUUID(), mayHaveLanded: false, timeouts: 0 };
        byLane.set(lane, sending);
      }
      const response = await attemptOf(item, sending, signal);
      if (byLane.get(lane) === sending) byLane.delete(lane);
      await settings.onResponse?.(response, item);
    }

    return { write, isOutage, suspicionOf };
  });

  async function attemptOf(item: Item, sending: Sending, signal: AbortSignal) {
    const request = await requestFor(item, settings, sending.key);
    const countTimeout = (error: object): void => {
      if (isUnsafeToRepeat(request.method) && ++sending.timeouts >= MOST_TIMEOUTS) {
        lastStraws.add(error);
      }
    };
    // The stage decides on a retry as soon as it has aborted the attempt.
    signal.addEventListener('abort', () => {
      if (signal.reason instanceof TimeoutError) countTimeout(signal.reason);
    });
    const isRepeat = sending.mayHaveLanded;
    sending.mayHaveLanded = true;
    try {
      return await deliver(request, settings, signal, isRepeat);
    } catch (error) {
      if (wasTurnedAway(error)) sending.mayHaveLanded = isRepeat;
      else if (error instanceof HttpError && error.status === 504) countTimeout(error);
      throw error;
    }
  }
}
