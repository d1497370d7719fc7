/** The clients that a job's blocks have opened. */
export class JobResources {
  readonly #open = new Map<string, Promise<unknown>>();
  readonly #closers: (() => Promise<unknown>)[] = [];

  readonly get = <R>(
    key: string,
    open: () => R | Promise<R>,
    close: (resource: R) => unknown,
  ): Promise<R> => {
    const known = this.#open.get(key) as Promise<R> | undefined;
    if (known) return known;
    const opening = Promise.resolve().then(() => open());
    this.#open.set(key, opening);
    this.#closers.push(() => opening.then(close, () => undefined));
    return opening;
  };

  /** The job's outcome is settled by now, so a failure here is only reported. */
  async close(report: (error: unknown) => void): Promise<void> {
    for (const close of this.#closers.splice(0).reverse()) await close().catch(report);
  }
}
