/** Holds back whoever awaits `opened`, between `close` and `open`. */
export class Latch {
  /** Only while the latch is closed. */
  opened: Promise<void> | undefined;
  #release: (() => void) | undefined;

  close(): void {
    this.opened ??= new Promise((resolve) => (this.#release = resolve));
  }

  open(): void {
    this.opened = undefined;
    this.#release?.();
  }
}
