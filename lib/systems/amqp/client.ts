import type { Channel, RecoveringChannelModel } from 'amqplib';
import { withDeadline } from '../../base/deadline.js';
import { messageOf, SluiceError } from '../../base/errors.js';
import { having } from '../../base/options.js';
import { BrokerAway } from '../../io/connector/inbox.js';

/** Each wait for a channel that is this long counts as a failed attempt. */
const OPENING_MS = 2000;
/** A server that is silent, or blocks the connection, never confirms a close. */
const CLOSING_MS = 10_000;

// Any other kind stays closed after the first outage.
export const connectionRule = having(
  "a connection from amqplib's await connect(url, { recovery: true })",
  'createConfirmChannel',
  'waitForConnect',
);

interface Condition {
  /** Why it was last lost, or could not be made. */
  trouble?: unknown;
  /** Why the server takes no messages for now. */
  blockedBy?: string | undefined;
}

const conditions = new WeakMap<RecoveringChannelModel, Condition>();

/** Follows a connection for the rest of its life. Without a listener, its `error` ends the process. */
export function conditionOf(connection: RecoveringChannelModel): Readonly<Condition> {
  const known = conditions.get(connection);
  if (known) return known;
  const condition: Condition = {};
  const noteTrouble = (trouble?: unknown) => {
    Object.assign(condition, { trouble, blockedBy: undefined });
  };
  for (const event of ['error', 'disconnect', 'connect-failed']) connection.on(event, noteTrouble);
  connection.on('connect', () => {
    noteTrouble();
  });
  connection.on('blocked', (reason) => (condition.blockedBy = reason));
  connection.on('unblocked', () => (condition.blockedBy = undefined));
  conditions.set(connection, condition);
  return condition;
}

export const codeOf = (error: unknown): unknown => (error as { code?: unknown } | undefined)?.code;

export const PRECONDITION_FAILED = 406;

/** Access is refused, another connection owns the queue, or the server will never do that. */
const FINAL_CODES = new Set<unknown>([403, 405, PRECONDITION_FAILED, 530, 540]);

/** What to throw for a channel's error. A queue whose node is down gives 404 too, in other words. */
export function failureOf(name: string, cause: unknown): SluiceError {
  const reason = messageOf(cause);
  const missing = /NOT_FOUND - no ((?:queue|exchange) .*?)"?$/.exec(reason)?.[1];
  if (missing) return new SluiceError(`${name}: there is no ${missing}. Declare it.`, { cause });
  if (FINAL_CODES.has(codeOf(cause))) return new SluiceError(`${name}: ${reason}`, { cause });
  return new BrokerAway(reason, { cause });
}

export async function closeChannel(channel: Channel, { isBackground = false } = {}): Promise<void> {
  const close = () => channel.close();
  await withDeadline(close, { timeoutMs: CLOSING_MS, isBackground }).catch(() => undefined);
}

/** During an outage the client keeps each request for a channel waiting, so all attempts share one. */
export class ChannelOpener<C extends Channel> {
  readonly #name: string;
  readonly #condition: Readonly<Condition>;
  readonly #create: () => Promise<C>;
  #asked: Promise<C> | undefined;

  constructor(name: string, connection: RecoveringChannelModel, create: () => Promise<C>) {
    this.#name = name;
    this.#condition = conditionOf(connection);
    this.#create = create;
  }

  async open(signal: AbortSignal): Promise<C> {
    const asked = this.#asked ?? this.#ask();
    this.#asked = undefined;
    const late = () => {
      const { trouble, blockedBy } = this.#condition;
      const cause = trouble ?? blockedBy ?? 'it does not answer';
      return new BrokerAway(`RabbitMQ gives no channel: ${messageOf(cause)}`, { cause });
    };
    const wait = { isOver: false };
    const channel = () => asked.finally(() => (wait.isOver = true));
    try {
      return await withDeadline(channel, { timeoutMs: OPENING_MS, late, signals: [signal] });
    } catch (error) {
      if (!wait.isOver) {
        this.close();
        this.#asked = asked;
      }
      throw error;
    }
  }

  /** Closes the channel that nobody waits for any more, when it comes. */
  close(): void {
    this.#asked?.then(closeChannel, () => undefined);
    this.#asked = undefined;
  }

  #ask(): Promise<C> {
    const asked = this.#create().then(
      (channel) => channel.on('error', () => undefined),
      (cause: unknown) => {
        const reason = messageOf(cause);
        const wasCut = /^Channel (ended|clos)|^Connection clos(ing|ed \()/.test(reason);
        if (wasCut) throw new BrokerAway(reason, { cause });
        throw new SluiceError(`${this.#name}: the connection cannot be used: ${reason}`, { cause });
      },
    );
    asked.catch(() => undefined);
    return asked;
  }
}
