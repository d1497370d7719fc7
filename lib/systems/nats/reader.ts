import type { Consumer, ConsumerConfig, ConsumerMessages, JsMsg } from '@nats-io/jetstream';
import { every } from '../../base/clock.js';
import { optionName } from '../../base/description.js';
import { messageOf, OptionError, SluiceError, TimeoutError } from '../../base/errors.js';
import { Fifo } from '../../base/fifo.js';
import { outageRetry, retrying, type RetryOptions } from '../../base/retry.js';
import type { Delivery } from '../../io/connector/batch-source.js';
import { decoder } from '../../io/connector/decode.js';
import type { Feed, SourceContext } from '../../io/connector/source.js';
import { LeaseKeeper } from '../../io/leases.js';
import { isMissing, isTransient } from './client.js';
import { acknowledge, nameOf, plainMessage } from './message.js';
import type { ReadSettings } from './options.js';

export const NANOS_PER_MS = 1e6;
export const DEFAULT_MAX_PAYLOAD = 2 ** 20;

/** One message each, so that an open batch holds back no more of `max_ack_pending` than its own. */
interface MessageDelivery extends Delivery<unknown> {
  readonly message: JsMsg;
}

/** One subscription's reading and acknowledging. */
export function openFeed(
  consumer: Consumer,
  settings: ReadSettings,
  context: SourceContext,
): Feed<MessageDelivery> {
  const { batchSize, fetchSize = Math.min(batchSize, 1000) } = settings;
  const { name } = context;
  const recordsOf = decoder(context, settings, nameOf);
  const call = callsTo(consumer, name, settings.retry);
  const leases = new LeaseKeeper<JsMsg>({
    renew: (message) => {
      message.working();
    },
    handBack: (message) => {
      message.nak();
    },
    maxMs: settings.maxExtendMs,
  });
  const puller = new Puller(consumer, call, leases);
  const closing = new AbortController();
  let unfinished = 0;
  let finished: { readonly messages: JsMsg[]; readonly confirmed: Promise<void> } | undefined;

  async function readConfig(): Promise<ConsumerConfig | undefined> {
    try {
      return (await call(() => consumer.info(), puller.stopped)).config;
    } catch (error) {
      if (puller.stopped.aborted) return undefined;
      throw error;
    }
  }

  return {
    async *read() {
      const config = await readConfig();
      if (!config || puller.stopped.aborted) return;
      const problem = ackPolicyProblem(config) ?? maxDeliverProblem(config, settings);
      if (problem) throw new OptionError(`${name}: the consumer's ${problem}`);
      // Three times in the shortest deadline, so that one late timer does no harm.
      const { ack_wait: deadline = 30e9, backoff } = config;
      leases.renewEvery(Math.min(deadline, ...(backoff ?? [])) / NANOS_PER_MS / 3);
      const [mostPulled, mostPending] = [limit(config.max_batch), limit(config.max_ack_pending)];
      const endsBatch = () => mostPending < batchSize && unfinished >= mostPending;
      for (let message; (message = await puller.next(Math.min(fetchSize, mostPulled)));) {
        leases.check();
        const records = await recordsOf([plainMessage(message)]);
        unfinished++;
        yield { records, endsBatch, message };
      }
    },
    // The messages of a batch finish in one go, and share one round trip.
    ack({ message }) {
      unfinished--;
      leases.release(message);
      if (!finished) {
        const messages: JsMsg[] = [];
        const confirmed = Promise.resolve().then(() => {
          finished = undefined;
          return call((attempt) => acknowledge(messages, attempt), closing.signal);
        });
        finished = { messages, confirmed };
      }
      finished.messages.push(message);
      return finished.confirmed;
    },
    nack({ message }) {
      unfinished--;
      // It is not handed back yet: a pull of ours that is still open would only get it again.
      leases.abandon(message);
    },
    maxPendingAcks: 2 * Math.max(batchSize, fetchSize),
    lag: async () => (await consumer.info()).num_pending,
    onDrain: () => void puller.stop(),
    async close() {
      closing.abort();
      leases.stopRenewing();
      await puller.stop();
      await leases.close();
    },
  };
}

/** The server gives 0, -1 or nothing for a limit that is off. */
const limit = (setting = 0): number => (setting > 0 ? setting : Infinity);

function ackPolicyProblem({ ack_policy }: ConsumerConfig): string | undefined {
  if (ack_policy === 'explicit') return undefined;
  return (
    `ack_policy is '${ack_policy}', which counts unfinished messages as done and would lose ` +
    "them in a crash. Use a consumer with ack_policy 'explicit'."
  );
}

export function maxDeliverProblem(
  { max_deliver }: ConsumerConfig,
  settings: Pick<ReadSettings, 'allowMaxDeliver'>,
): string | undefined {
  if (settings.allowMaxDeliver || limit(max_deliver) === Infinity) return undefined;
  return (
    `max_deliver is ${limit(max_deliver)}, so that many aborts or crashes would lose its unfinished ` +
    `messages. Set max_deliver to -1, or set ${optionName(settings, 'allowMaxDeliver')}: true.`
  );
}

/** Makes a call that needs the consumer, riding out an outage until `signal` fires. */
type Call = <R>(action: (attempt: number) => Promise<R>, signal: AbortSignal) => Promise<R>;

function callsTo(consumer: Consumer, name: string, given: RetryOptions | undefined): Call {
  const retry = outageRetry(given, isTransient);
  return async (action, signal) => {
    const attemptCall = async (attempt: number) => {
      // Pulls and acknowledgements get no answer from a deleted consumer, just as in an outage.
      if (attempt > 1) await consumer.info();
      return action(attempt);
    };
    try {
      return await retrying(attemptCall, retry, signal);
    } catch (cause) {
      const info = await consumer.info(true);
      const reason = isMissing(cause)
        ? 'no longer exists. It, or its stream, was deleted or has expired.'
        : `cannot be used: ${messageOf(cause)}`;
      const place = `the consumer ${info.name} of the stream ${info.stream_name}`;
      throw new SluiceError(`${name}: ${place} ${reason}`, { cause });
    }
  };
}

/**
 * The shortest that the client allows. A pull is left to expire, since closing it strands the
 * messages that are on their way until their deadline.
 */
const PULL_MS = 1000;

/** While its connection is away, the client lets a pull wait without end. So we count its beats. */
const MOST_SILENT_BEATS = 3;

/**
 * The server cuts off a client that it has 64 MB waiting for. The client can limit a pull by count
 * or by bytes but not by both, so the count follows the size of the last pull's messages.
 */
const PULL_BYTES = 16 * 2 ** 20;

/** Keeps at most one pull open, and opens the next only when all of the last has been taken. */
class Puller {
  readonly #consumer: Consumer;
  readonly #call: Call;
  readonly #leases: LeaseKeeper<JsMsg>;
  readonly #arrived = new Fifo<JsMsg>();
  readonly #stopping = new AbortController();
  /** Set while a pull is open or being retried. It never rejects. */
  #pulling: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;
  #messageBytes = DEFAULT_MAX_PAYLOAD;
  #wake: (() => void) | undefined;

  constructor(consumer: Consumer, call: Call, leases: LeaseKeeper<JsMsg>) {
    this.#consumer = consumer;
    this.#call = call;
    this.#leases = leases;
  }

  /** Fires when no more pulls are to be opened. */
  get stopped(): AbortSignal {
    return this.#stopping.signal;
  }

  /** The next message, or `undefined` once it has stopped and has none left. */
  async next(fetchSize: number): Promise<JsMsg | undefined> {
    while (this.#arrived.size === 0) {
      if (this.#failure) throw this.#failure.error;
      if (this.stopped.aborted && !this.#pulling) return undefined;
      this.#pulling ??= this.#pullThroughOutages(fetchSize);
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return this.#arrived.shift();
  }

  /** Resolves when the open pull is over. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#pulling;
  }

  async #pullThroughOutages(size: number): Promise<void> {
    try {
      await this.#call(() => this.#pull(size), this.stopped);
    } catch (error) {
      if (!this.stopped.aborted) this.#failure = { error };
    }
    this.#pulling = undefined;
    this.#wake?.();
  }

  async #pull(size: number): Promise<void> {
    if (this.stopped.aborted) return;
    const count = Math.min(size, Math.ceil(PULL_BYTES / this.#messageBytes));
    const pull = await this.#consumer.fetch({ max_messages: count, expires: PULL_MS });
    try {
      await this.#receive(pull);
    } catch (error) {
      // A pull that brought messages is not repeated. If the fault lasts, the next one meets it.
      if (pull.getProcessed() === 0) throw error;
    }
  }

  async #receive(pull: ConsumerMessages): Promise<void> {
    // Not one long timer: after a busy handler, that would fire before the socket is read.
    let silentBeats = 0;
    const beat = every(PULL_MS, () => {
      if (++silentBeats === MOST_SILENT_BEATS) pull.stop(new TimeoutError('the server is silent'));
    });
    let [count, bytes] = [0, 0];
    try {
      for await (const message of pull) {
        silentBeats = 0;
        bytes += message.data.length;
        this.#messageBytes = bytes / ++count;
        this.#leases.hold(message);
        this.#arrived.push(message);
        this.#wake?.();
      }
    } finally {
      beat.unsubscribe();
    }
  }
}
