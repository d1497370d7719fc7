import { createHash } from 'node:crypto';

/** Eight bytes of each key's digest, outside the heap: a `Set` would not hold a large table's keys. */
export class KeySet {
  #slots = new BigUint64Array(1024);
  #size = 0;

  has(key: string): boolean {
    return this.#slots[this.#placeOf(hashOf(key))] !== 0n;
  }

  add(key: string): void {
    if (this.#put(hashOf(key))) this.#size++;
    const old = this.#slots;
    if (this.#size < 0.75 * old.length) return;
    this.#slots = new BigUint64Array(2 * old.length);
    for (const hash of old) if (hash !== 0n) this.#put(hash);
  }

  #put(hash: bigint): boolean {
    const at = this.#placeOf(hash);
    const isNew = this.#slots[at] === 0n;
    this.#slots[at] = hash;
    return isNew;
  }

  #placeOf(hash: bigint): number {
    const slots = this.#slots;
    let at = Number(hash >> 32n) % slots.length;
    while (slots[at] !== 0n && slots[at] !== hash) at = (at + 1) % slots.length;
    return at;
  }
}

const hashOf = (key: string): bigint =>
  createHash('sha256').update(key).digest().readBigUInt64BE() | 1n;
