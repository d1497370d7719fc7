// How much memory values take, roughly and cheaply, so that bounds can count bytes.

/** What a queue, a batch or a read holds by default. A larger record goes alone. */
export const MOST_BYTES = 4 * 2 ** 20;

const LARGE = 16 * 2 ** 10;
const SLOT = 8;
const DEEPEST = 8;
const MOST_VISITS = 2000;
const SAMPLES_OF_ARRAY = 16;
/** While values are small, one in this many is weighed. It is prime, to miss no regular pattern. */
const STRIDE = 13;
/** After a large value, each of this many is weighed. */
const ALERT_FOR = 1000;

/** Weighs the values of one stream. */
export class Scale {
  #last = 0;
  #skips = 0;
  #alert = 0;
  #visits = 0;
  /** A large part that many records share, such as a table to look things up in, counts once. */
  #seen: WeakSet<object> | undefined = undefined;

  weigh(value: unknown): number {
    if (--this.#skips >= 0) return this.#last;
    this.#visits = 0;
    try {
      this.#last = this.#sizeOf(value, 0);
    } catch {
      // A getter that fails is for a handler to report.
    }
    if (this.#last >= LARGE) this.#alert = ALERT_FOR;
    this.#skips = --this.#alert > 0 ? 0 : STRIDE - 1;
    return this.#last;
  }

  #sizeOf(value: unknown, depth: number): number {
    if (typeof value === 'string') return SLOT + value.length;
    if (typeof value !== 'object' || value === null) return SLOT;
    if (depth > DEEPEST || ++this.#visits > MOST_VISITS) return SLOT;
    if (depth > 0 && this.#seen?.has(value)) return SLOT;
    const size = SLOT + this.#contentOf(value, depth + 1);
    if (depth > 0 && size >= LARGE) (this.#seen ??= new WeakSet()).add(value);
    return size;
  }

  #contentOf(value: object, depth: number): number {
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
    if (value instanceof Map || value instanceof Set) return this.#entriesOf(value, depth);
    const parts: readonly unknown[] = Array.isArray(value) ? value : Object.values(value);
    const step = parts === value ? Math.ceil(parts.length / SAMPLES_OF_ARRAY) : 1;
    let size = 0;
    for (let at = 0; at < parts.length; at += step) size += this.#sizeOf(parts[at], depth);
    return size * step;
  }

  #entriesOf(entries: ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>, depth: number): number {
    let [size, sampled] = [0, 0];
    for (const entry of entries) {
      size += this.#sizeOf(entry, depth);
      if (++sampled === SAMPLES_OF_ARRAY) break;
    }
    return sampled === 0 ? 0 : Math.ceil((size * entries.size) / sampled);
  }
}
