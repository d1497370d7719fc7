import { DAY_NANOS, momentText, spelled, type Moment, type TimeKind } from '../../values/time.js';
import { countOf, decimalText } from './numbers.js';

const MILLISECOND = 1_000_000n;
const JULIAN_1970 = 2_440_588n;
const INTERVAL =
  /^P(?=.)(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)W)?(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$/;

const unitOf = (kind: TimeKind, digits: number): bigint =>
  kind === 'date' ? DAY_NANOS : 10n ** BigInt(9 - digits);

/** DuckDB keeps infinity as the largest count. In nanoseconds, that is a day in 2262. */
export function infinityOf(kind: TimeKind, digits: number): bigint | undefined {
  if (kind === 'date') return 2n ** 31n - 1n;
  return kind === 'time' || digits === 9 ? undefined : 2n ** 63n - 1n;
}

const remainder = (nanos: bigint, unit: bigint): bigint => ((nanos % unit) + unit) % unit;

/** Makes a `Date` of a stored count, or text where no `Date` can hold it. */
export function timeReader(kind: TimeKind, digits: number): (stored: unknown) => Date | string {
  const [unit, infinity] = [unitOf(kind, digits), infinityOf(kind, digits)];
  return (stored) => {
    const count = BigInt(stored as number | bigint);
    if (count === infinity || -count === infinity) return count > 0n ? 'infinity' : '-infinity';
    const nanos = count * unit;
    if (kind === 'time' && nanos < 0n) return `-${momentText({ kind, nanos: -nanos })}`;
    const text = momentText({ kind, nanos });
    if (kind === 'time') return text;
    const date = new Date(Number((nanos - remainder(nanos, MILLISECOND)) / MILLISECOND));
    return Number.isNaN(date.getTime()) ? text : spelled(date, text);
  };
}

/** Gives the count to store for a moment, if the column's unit cuts nothing off. */
export function timeCounter(
  kind: TimeKind,
  digits: number,
): (moment: Moment) => bigint | undefined {
  const unit = unitOf(kind, digits);
  return (moment) =>
    (moment.kind === 'time') === (kind === 'time') && moment.nanos % unit === 0n
      ? moment.nanos / unit
      : undefined;
}

export function int96Of(nanos: bigint): Uint8Array {
  const bytes = Buffer.alloc(12);
  const sinceMidnight = remainder(nanos, DAY_NANOS);
  bytes.writeBigInt64LE(sinceMidnight);
  bytes.writeInt32LE(Number((nanos - sinceMidnight) / DAY_NANOS + JULIAN_1970), 8);
  return bytes;
}

/** Months, days and milliseconds, as an ISO 8601 duration. */
export function intervalText(stored: Uint8Array): string {
  const bytes = Buffer.from(stored);
  const [months, days, ms = 0] = [0, 4, 8].map((at) => bytes.readUInt32LE(at));
  return `P${months}M${days}DT${Number(decimalText(BigInt(ms), 3))}S`;
}

export function intervalOf(text: string): Uint8Array | undefined {
  const parts = INTERVAL.exec(text);
  const ms = countOf(parts?.[7] ?? '0', 10, 3);
  if (!parts || ms === undefined) return undefined;
  const part = (at: number): number => Number(parts[at] ?? 0);
  const minutes = 60 * part(5) + part(6);
  const counts = [12 * part(1) + part(2), 7 * part(3) + part(4), 60_000 * minutes + Number(ms)];
  if (counts.some((count) => count >= 2 ** 32)) return undefined;
  const bytes = Buffer.alloc(12);
  for (const [at, count] of counts.entries()) bytes.writeUInt32LE(count, 4 * at);
  return bytes;
}
