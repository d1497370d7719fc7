import { sendingMs } from '../../../io/connector/slow-link.js';
import type { Cluster } from '../cluster.js';
import { explained, failure } from '../errors.js';
import { groupedBy, idOf, nameOfPlace, type Place } from '../message.js';
import type { Compression } from '../options.js';
import { pack, sizeOf, type Stamp } from '../wire/pack.js';
import { produceBatches } from '../wire/requests.js';
import type { Addressed } from './messages.js';

/** What one write has for one partition, and how far it has got. */
export class Line implements Place {
  readonly messages: Addressed[] = [];
  /** Those before this are stored or rejected. */
  next = 0;
  /** How many may go in a batch. It is halved to find one that the broker refuses. */
  most = Infinity;
  /** It may have been stored, so it is sent again just as it is. */
  sent: { readonly count: number; readonly bytes: Buffer } | undefined;

  constructor(
    readonly topic: string,
    readonly partition: number,
  ) {}
}

/** Half of what a broker takes by default. */
const BATCH_BYTES = 500_000;
const REQUEST_BYTES = 2 ** 20;
const REPLICATION_MS = 30_000;
const SLOWEST_BYTES_PER_MS = 100;
const SEQUENCES = 2 ** 31;

const IS_STORED = /^(NONE|DUPLICATE_SEQUENCE_NUMBER)$/;
/** The broker has forgotten the producer, and has not stored the batch. */
const NEEDS_NEW_ID = /^(UNKNOWN_PRODUCER_ID|OUT_OF_ORDER_SEQUENCE_NUMBER|INVALID_PRODUCER_EPOCH)$/;
const IS_MESSAGES_FAULT = /^(MESSAGE_TOO_LARGE|RECORD_LIST_TOO_LARGE|INVALID_(RECORD|TIMESTAMP))$/;

/** Numbers each partition's batches and sends them one at a time, so that a retry adds and reorders nothing. */
export class Producer {
  readonly #stamps = new Map<string, Stamp>();
  /** For partitions that have none yet. */
  #first: Stamp | undefined;

  constructor(
    private readonly name: string,
    private readonly cluster: Cluster,
    private readonly codec: Compression,
  ) {}

  /** A batch was given up, and nobody knows whether the broker has counted it. */
  startOver(): void {
    this.#stamps.clear();
    this.#first = undefined;
  }

  /** Call it again with the same lines after a failure. Refused messages are added to `rejected`. */
  async send(
    lines: readonly Line[],
    rejected: Map<number, unknown>,
    attempt: number,
  ): Promise<void> {
    for (let left; (left = lines.filter(isLeft)).length > 0;) {
      const first = (this.#first ??= await this.#newId());
      const byLeader = groupedBy(left, (line) => this.cluster.leaderOf(line).node);
      const outcomes = await Promise.allSettled(
        [...byLeader.values()].map((own) => this.#sendOnce(own, first, rejected, attempt)),
      );
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    }
  }

  async #sendOnce(
    lines: readonly Line[],
    first: Stamp,
    rejected: Map<number, unknown>,
    attempt: number,
  ): Promise<void> {
    const { cluster } = this;
    const batches: (Place & { readonly line: Line; readonly bytes: Buffer })[] = [];
    let size = 0;
    for (const line of lines) {
      if (size >= REQUEST_BYTES) break;
      const { bytes } = (line.sent ??= this.#seal(line, first));
      batches.push({ topic: line.topic, partition: line.partition, line, bytes });
      size += bytes.length;
    }
    const codes = await cluster
      .linkToLeader('produce', lines[0] as Line)
      .ask(
        (connection) => produceBatches(cluster.kafka, connection, batches, REPLICATION_MS),
        sendingMs(size, SLOWEST_BYTES_PER_MS, attempt),
      )
      .catch((error: unknown) => {
        throw explained(`write to ${(lines[0] as Line).topic}`, error);
      });
    const failures = batches.flatMap(
      ({ line }) => this.#settle(line, codes.get(idOf(line)) ?? -1, rejected) ?? [],
    );
    if (failures[0]) throw failures[0];
  }

  #seal(line: Line, first: Stamp): NonNullable<Line['sent']> {
    const stamp = this.#stamps.get(idOf(line)) ?? first;
    this.#stamps.set(idOf(line), stamp);
    let size = 0;
    const ahead = line.messages.slice(line.next, line.next + line.most);
    const end = ahead.findIndex((one, at) => (size += sizeOf(one)) > BATCH_BYTES && at > 0);
    const messages = end < 0 ? ahead : ahead.slice(0, end);
    return { count: messages.length, bytes: pack(this.cluster.kafka, messages, this.codec, stamp) };
  }

  /** Gives an error that is no message's fault. */
  #settle(line: Line, code: number, rejected: Map<number, unknown>): Error | undefined {
    const answer = code === 0 ? 'NONE' : (this.cluster.kafka.protocolErrorsCodesById[code] ?? '');
    const [id, count] = [idOf(line), line.sent?.count ?? 0];
    const stamp = this.#stamps.get(id) as Stamp;
    const error = () =>
      explained(`write to ${nameOfPlace(line)}`, this.cluster.refusal(answer || -1));
    if (IS_STORED.test(answer)) {
      this.#stamps.set(id, { ...stamp, sequence: (stamp.sequence + count) % SEQUENCES });
      line.next += count;
      line.most *= 2;
    } else if (NEEDS_NEW_ID.test(answer) && stamp.sequence > 0) {
      this.#stamps.delete(id);
      this.#first = undefined;
    } else if (!IS_MESSAGES_FAULT.test(answer)) {
      return error();
    } else if (count > 1) {
      line.most = Math.ceil(count / 2);
    } else {
      rejected.set((line.messages[line.next++] as Addressed).index, failure(this.name, error()));
    }
    line.sent = undefined;
    return undefined;
  }

  async #newId(): Promise<Stamp> {
    const { kafka } = this.cluster;
    const { producerId, producerEpoch } = await this.cluster
      .askAny((connection) => kafka.initProducerIdV4.api.async(connection, null, 0, -1n, -1))
      .catch((error: unknown) => {
        throw explained("get a producer's id", error);
      });
    return { producerId, producerEpoch, sequence: 0 };
  }
}

const isLeft = ({ next, messages }: Line): boolean => next < messages.length;
