// JSON turns some values into text or plain numbers. A list of their places lets a reader turn them back.
import { types } from 'node:util';
import { parseBytes } from './bytes.js';
import { parseMoment, spelled, spellingOf } from './time.js';

const TYPES = ['time', 'bytes', 'bigint', 'number'] as const;

/** `shiftMs` is what a time with no zone differs by from the same in UTC. */
export type TypedPlace = readonly [
  path: readonly string[],
  type: (typeof TYPES)[number],
  shiftMs?: number,
];

export const isTypedPlace = (value: unknown): value is TypedPlace =>
  Array.isArray(value) && Array.isArray(value[0]) && TYPES.some((type) => type === value[1]);

function utcMsOf(text: string): number {
  const { nanos } = parseMoment(text) ?? {};
  if (nanos === undefined) return NaN;
  const finer = ((nanos % 1_000_000n) + 1_000_000n) % 1_000_000n;
  return Number((nanos - finer) / 1_000_000n);
}

/** For a value that has a JSON form, and so no cycle. */
export function typedPlacesIn(record: unknown): TypedPlace[] {
  const places: TypedPlace[] = [];
  function visit(value: unknown, path: readonly string[]): void {
    if (typeof value === 'bigint') places.push([path, 'bigint']);
    else if (typeof value === 'number' && !Number.isFinite(value)) places.push([path, 'number']);
    if (typeof value !== 'object' || value === null) return;
    const spelling = spellingOf(value);
    if (types.isDate(value)) {
      const shiftMs = spelling === undefined ? 0 : value.getTime() - utcMsOf(spelling);
      places.push(shiftMs ? [path, 'time', shiftMs] : [path, 'time']);
    } else if (types.isUint8Array(value)) places.push([path, 'bytes']);
    else if (spelling === undefined && !('toJSON' in value)) {
      for (const [key, part] of Object.entries(value)) visit(part, [...path, key]);
    }
  }
  visit(record, []);
  return places;
}

/** Gives nothing for a value that somebody has made into something else. */
function typed(value: unknown, [, type, shiftMs = 0]: TypedPlace): unknown {
  if (type === 'bigint') return Number.isInteger(value) ? BigInt(value as number) : undefined;
  if (typeof value !== 'string') return undefined;
  if (type === 'bytes') return parseBytes(value);
  if (type === 'number') return /^(NaN|-?Infinity)$/.test(value) ? Number(value) : undefined;
  const date = new Date(utcMsOf(value) + shiftMs);
  if (Number.isNaN(date.getTime())) return undefined;
  return date.toISOString() === value ? date : spelled(date, value);
}

/** Changes `parsed` in place. */
export function withTypes(parsed: unknown, places: readonly TypedPlace[]): unknown {
  const root = { parsed };
  for (const place of places) {
    let [holder, key] = [root as Record<string, unknown>, 'parsed'];
    for (const next of place[0]) {
      holder = (Object.hasOwn(holder, key) ? Object(holder[key]) : {}) as typeof holder;
      key = next;
    }
    const value = Object.hasOwn(holder, key) ? typed(holder[key], place) : undefined;
    if (value !== undefined) holder[key] = value;
  }
  return root.parsed;
}
