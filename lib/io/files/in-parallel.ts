/** Enough to hide a bucket's round trips, and few enough open files. */
const AT_ONCE = 8;

/** Does `work` for each item, a few at a time. After a failure it starts none, and waits for the rest. */
export async function inParallel<T>(
  items: readonly T[],
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  let next = 0;
  const errors: unknown[] = [];
  async function lane(): Promise<void> {
    while (next < items.length && errors.length === 0) {
      await work(items[next++] as T).catch((error: unknown) => errors.push(error));
    }
  }
  await Promise.all(Array.from({ length: Math.min(AT_ONCE, items.length) }, lane));
  if (errors.length > 0) throw errors[0];
}
