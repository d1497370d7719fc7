import type { MonoTypeOperatorFunction } from 'rxjs';
import { TimeoutError } from '../../base/errors.js';
import { isWithoutEnd, outageRetry } from '../../base/retry.js';
import { connectorSink, recordsOf } from '../../io/connector/sink.js';
import { HttpError } from '../../io/http/http-error.js';
import { isTransient, wasNotSent } from '../../io/http/outcome.js';
import type { HandlerContext } from '../../kernel/lanes/handler.js';
import { deliver } from './deliver.js';
import { IdempotencyKeys, type Keyed } from './idempotency.js';
import type { SenderSettings } from './options.js';
import { Patience } from './patience.js';
import { isUnsafeToRepeat, requestFor, type ItemRequest } from './request.js';

/** A server that is only slow has stored each of them, unless it honours the key. */
const MOST_TIMEOUTS = 3;

/** What the attempts to send one item have in common. */
interface Sending extends Keyed {
  mayHaveLanded: boolean;
  timeouts: number;
  method?: string;
}

const isOutage = (error: unknown): boolean =>
  isTransient(error) || (error instanceof HttpError && error.outcome === 'fail');

/** The server never began on the request, so it had no effect and is no record's fault. */
const wasTurnedAway = (error: unknown): boolean =>
  wasNotSent(error) ||
  (error instanceof HttpError && [408, 425, 429, 503].includes(error.status ?? 0));

const isTimeout = (error: unknown): error is Error =>
  error instanceof TimeoutError || (error instanceof HttpError && error.status === 504);

function suspicionOf(error: unknown): 'likely' | 'possible' | undefined {
  if (!isTransient(error) || wasTurnedAway(error)) return undefined;
  return error instanceof HttpError && error.status === 500 ? 'likely' : 'possible';
}

/** The sink behind `toHttp`. */
export function httpSink<Item>(settings: SenderSettings<Item>): MonoTypeOperatorFunction<Item> {
  const lastStraws = new WeakSet<object>();
  // To try later records is to let them overtake, which is worth it only to get past a bad one.
  const setsAside = (settings.onError ?? 'fail') !== 'fail';
  const usual = outageRetry(settings.retry, isTransient);
  const when = (error: unknown, attempt: number): boolean =>
    !lastStraws.has(error as object) && (usual.when?.(error, attempt) ?? true);
  const retry = settings.retry?.attempts === undefined ? { ...usual, when } : usual;

  // The stage's own timeout would measure an attempt's whole length.
  return connectorSink('toHttp', { ...settings, retry, timeoutMs: undefined }, ({ outage }) => {
    const keys = new IdempotencyKeys(typeof settings.headers !== 'function');
    const byLane = new Map<number, Sending>();
    const lastMethods: string[] = [];
    /** These have been written once, so a DELETE will find nothing. */
    const toRepeat = new Set<unknown>();
    /** An item that is put back in line, or a half of a batch, begins again at attempt 1. */
    const unfinished = new WeakMap<object, Sending>();

    async function write(item: Item, context: HandlerContext): Promise<void> {
      const { attempt, lane } = context;
      if (recordsOf(item).length === 0) return;
      const earlier = attempt > 1 ? byLane.get(lane) : unfinished.get(item as object);
      const sending = earlier ?? { mayHaveLanded: toRepeat.delete(item), timeouts: 0 };
      byLane.set(lane, sending);
      unfinished.delete(item as object);
      try {
        await attemptOf(item, sending, keys, context);
        byLane.delete(lane);
      } catch (error) {
        if (!setsAside && isWithoutEnd(usual, outage())) lastStraws.delete(error as object);
        const mayComeBack = Array.isArray(item) ? isTransient(error) : suspicionOf(error);
        if (mayComeBack && typeof item === 'object' && item) unfinished.set(item, sending);
        throw error;
      } finally {
        lastMethods[lane] = sending.method ?? '';
      }
    }

    function willRepeat(item: unknown, lane: number): boolean {
      if (isUnsafeToRepeat(lastMethods[lane] ?? '')) return false;
      toRepeat.add(item);
      return true;
    }

    return { write, isOutage, willRepeat, suspicionOf: setsAside ? suspicionOf : undefined };
  });

  async function attemptOf(
    item: Item,
    sending: Sending,
    keys: IdempotencyKeys,
    context: HandlerContext,
  ): Promise<void> {
    const patience = new Patience(settings.name, settings.timeoutMs);
    const isRepeat = sending.mayHaveLanded;
    let request: ItemRequest | undefined;
    try {
      await patience.watch(async (signal) => {
        const made = await requestFor(item, settings, context.traceparent);
        request = keys.keyed(made, sending, isRepeat);
        sending.mayHaveLanded = true;
        sending.method = request.method;
        const followed = patience.following(request, sending.timeouts);
        const { heard } = patience;
        const response = await deliver(followed, settings, signal, { isRepeat, heard });
        await settings.onResponse?.(response, item);
      }, context.signal);
    } catch (error) {
      if (request && recordsOf(item).length > 1) keys.noteFailedBatch(request, sending);
      if (wasTurnedAway(error)) sending.mayHaveLanded = isRepeat;
      else if (
        isTimeout(error) &&
        ++sending.timeouts >= MOST_TIMEOUTS &&
        isUnsafeToRepeat(request?.method ?? '')
      ) {
        lastStraws.add(error);
      }
      throw error;
    }
  }
}
