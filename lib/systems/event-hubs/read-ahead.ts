import type { Socket } from 'node:net';
import { MOST_BYTES, Scale } from '../../base/size.js';

/** Before anything is known of a partition's events. */
const FIRST_COUNT = 2;
const GROWTH = 4;
/** Credit that was given for small events cannot be taken back when they turn large. */
const BRIM_BYTES = 8 * MOST_BYTES;

/** What has arrived from one partition, and is still in the SDK's buffer. */
interface Buffered {
  count: number;
  bytes: number;
  /** How many events it may have buffered and asked for. */
  most: number;
  /** It follows a rise at once, and a fall slowly. */
  eventBytes: number;
}

/** Bounds in bytes what the SDK reads ahead. */
export class ReadAhead {
  readonly #partitions = new Map<string, Buffered>();
  readonly #scale = new Scale();
  readonly #socket: () => Partial<Socket> | undefined;
  #bytes = 0;
  #onOffer = 0;
  #paused: Partial<Socket> | undefined;

  constructor(socket: () => Partial<Socket> | undefined) {
    this.#socket = socket;
  }

  allowed(partitionId: string, wanted: number): number {
    const { most, count, eventBytes } = this.#of(partitionId);
    const fitting = Math.ceil(MOST_BYTES / this.#partitions.size / eventBytes);
    return Math.min(wanted, Math.max(1, Math.min(most, fitting) - count));
  }

  noteArrival(partitionId: string, body: unknown): void {
    const [buffered, bytes] = [this.#of(partitionId), this.#scale.weigh(body)];
    buffered.count++;
    buffered.bytes += bytes;
    buffered.most += GROWTH - 1;
    buffered.eventBytes = Math.max(bytes, 0.9 * buffered.eventBytes);
    this.#bytes += bytes;
    this.#regulate();
  }

  /** The SDK has handed over `count` events, which wait until they are `taken`. */
  noteOffer(partitionId: string, count: number, isAll: boolean): () => void {
    const buffered = this.#of(partitionId);
    const share = isAll ? 1 : count / Math.max(count, buffered.count);
    const bytes = Math.floor(share * buffered.bytes);
    buffered.count = isAll ? 0 : Math.max(0, buffered.count - count);
    buffered.bytes -= bytes;
    this.#onOffer++;
    return () => {
      this.#onOffer--;
      this.#bytes -= bytes;
      this.#regulate();
    };
  }

  /** What the SDK had buffered is gone. */
  forget(partitionId: string): void {
    this.noteOffer(partitionId, 0, true)();
    this.#partitions.delete(partitionId);
  }

  close(): void {
    this.#onOffer = -Infinity;
    this.#regulate();
  }

  /** It stops reading only while the pipeline has something to take, which will start it again. */
  #regulate(): void {
    if (this.#bytes > BRIM_BYTES && this.#onOffer > 0) {
      this.#paused = this.#socket();
      this.#paused?.pause?.();
    } else {
      this.#paused?.resume?.();
      this.#paused = undefined;
    }
  }

  #of(partitionId: string): Buffered {
    let buffered = this.#partitions.get(partitionId);
    if (!buffered) {
      buffered = { count: 0, bytes: 0, most: FIRST_COUNT, eventBytes: 1 };
      this.#partitions.set(partitionId, buffered);
    }
    return buffered;
  }
}
