import type Pg from 'pg';
import { parseJson } from '../../../io/json/parse-json.js';
import { isoTime, wholeNumber } from '../../sql/reading/values.js';

type Parse = (text: string) => unknown;

/** The types that pg would round or reshape, each by its number and that of its array. */
const PARSERS: Readonly<Record<string, readonly [number, number, Parse]>> = {
  bigint: [20, 1016, wholeNumber],
  numeric: [1700, 1231, String],
  date: [1082, 1182, String],
  interval: [1186, 1187, String],
  timestamp: [1114, 1115, isoTime],
  timestamptz: [1184, 1185, isoTime],
  json: [114, 199, parseJson],
  jsonb: [3802, 3807, parseJson],
  point: [600, 1017, String],
  circle: [718, 719, String],
};

const TEXT_ARRAY = 1009;

/** The `types` of a pool whose values are exact. */
export function exactTypes({ types }: typeof Pg): Pg.CustomTypesConfig {
  const usual = types.getTypeParser as (type: number, format?: string) => Parse;
  const split = usual(TEXT_ARRAY);
  const exact = new Map<number, Parse>();
  for (const [type, arrayType, parse] of Object.values(PARSERS)) {
    const parseAll = (part: unknown): unknown =>
      Array.isArray(part) ? part.map(parseAll) : part === null ? null : parse(part as string);
    exact.set(type, parse).set(arrayType, (text) => parseAll(split(text)));
  }
  return {
    getTypeParser: (type: number, format?: string) => exact.get(type) ?? usual(type, format),
  };
}
