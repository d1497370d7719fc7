import { SluiceError } from '../../../base/errors.js';
import type { Kafka } from '../link.js';
import type { KafkaMessage, Place } from '../message.js';
import { CODECS, decompress } from './compression.js';
import { AT, CODEC, HAS_BROKERS_TIME, IS_MARKER, IS_TRANSACTIONAL, MAGIC } from './layout.js';

export interface Aborted {
  readonly producerId: bigint;
  readonly firstOffset: number;
}

/** One batch of a partition, as the broker stores it. */
export interface Packed {
  /** There are none for a transaction's marker, nor for messages that were aborted. */
  readonly bytes: Buffer | undefined;
  /** The offset after it. */
  readonly next: number;
}

const NO_HEADERS = Object.freeze({});

const longAt = (bytes: Buffer, at: number): number =>
  bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);

/** A reply may end within a batch. `cutSize` is then the whole size of that one. */
export function splitBatches(
  records: Buffer,
  aborted: readonly Aborted[],
): { readonly batches: Packed[]; readonly cutSize: number } {
  const ahead = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<bigint>();
  const batches: Packed[] = [];
  for (let at = 0; at + AT.leaderEpoch <= records.length;) {
    const size = AT.leaderEpoch + records.readInt32BE(at + AT.length);
    if (at + size > records.length) return { batches, cutSize: size };
    const bytes = records.subarray(at, (at += size));
    if (size < AT.records || bytes[AT.magic] !== MAGIC)
      throw new SluiceError('a batch is damaged, or in a format from before Kafka 0.11.');
    const next = longAt(bytes, AT.baseOffset) + bytes.readInt32BE(AT.lastOffsetDelta) + 1;
    if (!Number.isSafeInteger(next)) throw new SluiceError('a batch is damaged.');
    const attributes = bytes.readInt16BE(AT.attributes);
    let isLeftOut = (attributes & IS_MARKER) !== 0;
    if (attributes & IS_TRANSACTIONAL) {
      while ((ahead.at(-1)?.firstOffset ?? next) < next)
        aborting.add((ahead.pop() as Aborted).producerId);
      const producerId = bytes.readBigInt64BE(AT.producerId);
      if (isLeftOut) aborting.delete(producerId);
      else isLeftOut = aborting.has(producerId);
    }
    batches.push({ bytes: isLeftOut ? undefined : bytes, next });
  }
  return { batches, cutSize: 0 };
}

/** Reads the messages of one batch in turn. Their keys and values are views of its bytes. */
export class Unpacker {
  /** How many messages it has yet to give. */
  left: number;
  readonly #place: Place;
  readonly #bytes: Buffer;
  readonly #baseOffset: number;
  readonly #lastDelta: number;
  readonly #baseTime: number;
  readonly #hasBrokersTime: boolean;
  #at = 0;

  constructor(kafka: Kafka, place: Place, batch: Buffer) {
    const attributes = batch.readInt16BE(AT.attributes);
    const codec = CODECS[attributes & CODEC];
    if (!codec || kafka.crc32c(batch.subarray(AT.attributes)) !== batch.readUInt32BE(AT.crc))
      throw new SluiceError('a batch is damaged.');
    this.left = batch.readUInt32BE(AT.count);
    this.#place = place;
    this.#bytes = decompress(kafka, this.left > 0 ? codec : 'none', batch.subarray(AT.records));
    this.#lastDelta = batch.readInt32BE(AT.lastOffsetDelta);
    this.#baseOffset = longAt(batch, AT.baseOffset);
    this.#hasBrokersTime = (attributes & HAS_BROKERS_TIME) !== 0;
    this.#baseTime = longAt(batch, this.#hasBrokersTime ? AT.lastTime : AT.firstTime);
  }

  next(): KafkaMessage {
    const end = this.#integer() + this.#at;
    this.#at++;
    const sinceBase = this.#integer();
    const delta = this.#integer();
    const message = {
      topic: this.#place.topic,
      partition: this.#place.partition,
      offset: this.#baseOffset + delta,
      key: this.#field(),
      value: this.#field(),
      headers: this.#headers(),
      timestamp: this.#baseTime + (this.#hasBrokersTime ? 0 : sinceBase),
    };
    // Bytes after the last message would be messages that the count has lost.
    const fits = --this.left > 0 ? end < this.#bytes.length : end === this.#bytes.length;
    if (fits && this.#at === end && delta >= 0 && delta <= this.#lastDelta) return message;
    throw new SluiceError('a batch is damaged.');
  }

  /** Seven bits a byte, with the sign in the lowest. */
  #integer(): number {
    let byte = this.#bytes[this.#at++] ?? 0;
    const isNegative = byte & 1;
    let size = (byte & 127) >> 1;
    for (let scale = 64; byte > 127; scale *= 128) {
      byte = this.#bytes[this.#at++] ?? 0;
      size += (byte & 127) * scale;
    }
    return isNegative ? -size - 1 : size;
  }

  #field(): Buffer | null {
    const length = this.#integer();
    return length < 0 ? null : this.#bytes.subarray(this.#at, (this.#at += length));
  }

  #headers(): KafkaMessage['headers'] {
    let count = Math.min(this.#integer(), this.#bytes.length);
    if (count <= 0) return NO_HEADERS;
    const headers = new Map<string, (Buffer | null)[]>();
    while (count-- > 0) {
      const name = this.#field()?.toString() ?? '';
      const values = headers.get(name) ?? [];
      values.push(this.#field());
      headers.set(name, values);
    }
    return Object.fromEntries(headers);
  }
}
