/** An integer that was read: a number, or a bigint where a number would round it. */
export const wholeNumber = (read: string | bigint): number | bigint =>
  Number.isSafeInteger(Number(read)) ? Number(read) : BigInt(read);

/** A time that was read. A `Date` would lose the microseconds, and give a zone to one without. */
export const isoTime = (text: string): string =>
  text.replace(' ', 'T').replace(/(?<=:\d\d(\.\d+)?[+-]\d\d)$/, ':00');
