const NOTHING = Buffer.alloc(0);

/** Bytes that gather for one write. They are copied, so that a small piece keeps no large buffer or text alive. */
export class Pile {
  length = 0;
  #room = NOTHING;

  get heldBytes(): number {
    return this.#room.length;
  }

  /** Unless it must, it takes no more room than `expected`. */
  add(chunk: Uint8Array | string, expected = Infinity): void {
    const end = this.length + Buffer.byteLength(chunk);
    if (end > this.#room.length) {
      const room = Buffer.allocUnsafeSlow(Math.max(end, Math.min(2 * this.length, expected)));
      this.#room.copy(room, 0, 0, this.length);
      this.#room = room;
    }
    if (typeof chunk === 'string') this.#room.write(chunk, this.length);
    else this.#room.set(chunk, this.length);
    this.length = end;
  }

  take(): Buffer {
    const bytes = this.#room.subarray(0, this.length);
    [this.#room, this.length] = [NOTHING, 0];
    return bytes;
  }
}
