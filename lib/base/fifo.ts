/** A ring buffer. `Array.prototype.shift` takes longer the longer the array is. */
export class Fifo<T extends object> implements Iterable<T> {
  size = 0;
  /** Its length is a power of two, so that a mask wraps an index around. */
  #ring: (T | undefined)[] = [undefined, undefined];
  #head = 0;

  get first(): T | undefined {
    return this.#ring[this.#head];
  }

  push(element: T): void {
    if (this.size === this.#ring.length) this.#grow();
    const ring = this.#ring;
    ring[(this.#head + this.size++) & (ring.length - 1)] = element;
  }

  shift(): T | undefined {
    if (this.size === 0) return undefined;
    const ring = this.#ring;
    const head = this.#head;
    const element = ring[head];
    ring[head] = undefined;
    this.#head = (head + 1) & (ring.length - 1);
    this.size--;
    return element;
  }

  /** Puts these in the place of all that it holds. */
  replace(elements: readonly T[]): void {
    while (this.size > 0) this.shift();
    for (const element of elements) this.push(element);
  }

  remove(unwanted: ReadonlySet<unknown>): void {
    this.replace([...this].filter((element) => !unwanted.has(element)));
  }

  *[Symbol.iterator](): Iterator<T> {
    const ring = this.#ring;
    for (let at = 0; at < this.size; at++) yield ring[(this.#head + at) & (ring.length - 1)] as T;
  }

  #grow(): void {
    const ring = this.#ring;
    for (let at = 0; at < this.size; at++) {
      ring.push(at < this.#head ? ring[at] : undefined);
      if (at < this.#head) ring[at] = undefined;
    }
  }
}
