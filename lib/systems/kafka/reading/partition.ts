import { steadyTime } from '../../../base/clock.js';
import { Fifo } from '../../../base/fifo.js';
import type { Kafka } from '../link.js';
import { idOf, type KafkaMessage, type Place } from '../message.js';
import type { Fetched } from '../wire/requests.js';
import { splitBatches, Unpacker, type Packed } from '../wire/unpack.js';

/** What has been fetched of one partition, and how far it has been handed over. */
export class Partition implements Place {
  readonly topic: string;
  readonly partition: number;
  readonly id: string;
  /** The offset after all that was taken, and after all that was fetched. */
  position: number;
  fetchOffset: number;
  /** A snapshot ends here. */
  stopAt = Infinity;
  bufferedBytes = 0;
  /** The size of the latest batch that a reply had no room for. */
  cutSize = 0;
  /** When it last had a batch, and when a reply last showed that it has no more. */
  fedAt = -Infinity;
  emptyAt = -Infinity;
  readonly #kafka: Kafka;
  #batches = new Fifo<Packed>();
  #unpacker: Unpacker | undefined;

  constructor(kafka: Kafka, { topic, partition }: Place, offset: number) {
    this.#kafka = kafka;
    this.topic = topic;
    this.partition = partition;
    this.id = idOf(this);
    this.position = this.fetchOffset = offset;
  }

  get hasBatches(): boolean {
    return this.#batches.size > 0;
  }

  /** It has all that a snapshot needs. */
  get isFetched(): boolean {
    return this.fetchOffset >= this.stopAt && this.position <= this.stopAt;
  }

  add({ records, aborted, end }: Pick<Fetched, 'records' | 'aborted' | 'end'>): void {
    const { batches, cutSize } = splitBatches(records, aborted);
    for (const batch of batches) {
      if (batch.next <= this.fetchOffset) continue;
      this.#batches.push(batch);
      this.bufferedBytes += batch.bytes?.length ?? 0;
      this.fetchOffset = batch.next;
      this.fedAt = steadyTime();
    }
    // The broker knows the offset, so the end was only held back by an open transaction.
    this.stopAt = Math.max(this.stopAt, this.position);
    if (cutSize > 0) this.cutSize = cutSize;
    this.emptyAt = this.fetchOffset >= end ? steadyTime() : -Infinity;
  }

  /** Drops what was fetched, and goes on at `offset`. */
  seek(offset: number): void {
    this.position = this.fetchOffset = offset;
    this.bufferedBytes = 0;
    this.#batches = new Fifo();
    this.#unpacker = undefined;
  }

  /** The next messages. There may be none, where `position` only passes a gap. */
  take(most: number, mostBytes: number): KafkaMessage[] {
    const messages: KafkaMessage[] = [];
    let room = mostBytes;
    for (let batch; (batch = this.#batches.first) && this.position < this.stopAt;) {
      const unpacker = (this.#unpacker ??=
        batch.bytes && new Unpacker(this.#kafka, this, batch.bytes));
      while (unpacker && unpacker.left > 0) {
        if (messages.length === most || room <= 0) return messages;
        const message = unpacker.next();
        // A batch comes whole, also when it is fetched from its middle.
        if (message.offset < this.position) continue;
        if (message.offset >= this.stopAt) break;
        messages.push(message);
        room -= message.value?.length ?? 0;
        this.position = message.offset + 1;
      }
      this.position = Math.min(batch.next, this.stopAt);
      this.bufferedBytes -= batch.bytes?.length ?? 0;
      this.#unpacker = undefined;
      this.#batches.shift();
    }
    if (this.position >= this.stopAt) this.seek(this.position);
    return messages;
  }
}
