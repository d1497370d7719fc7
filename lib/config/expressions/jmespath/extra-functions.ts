import { createHash, randomUUID } from 'node:crypto';
import { wallTime } from '../../../base/clock.js';
import { describe } from '../../../base/options.js';
import { parseJson } from '../../../io/json/parse-json.js';
import type { JobRecord } from '../../records/record.js';
import { isRecord, ownField } from '../../records/values.js';
import { areAlike, operandOf, isTruthy } from '../python/compare.js';
import { dumpJson, print } from '../python/print.js';
import { substitution } from '../python/regex.js';
import { capitalize, join, sliceText, split, words } from '../python/text.js';
import { spend } from '../shared/budget.js';
import type { Evaluate, JmesFunction, JmesFunctions } from './signature.js';

const SIZES = [224, 256, 384, 512];
const ALGORITHMS = new Map([
  ['md5', 'md5'],
  ['sha1', 'sha1'],
  ...SIZES.map((size) => [`sha${size}`, `sha${size}`] as const),
  ...SIZES.map((size) => [`sha3_${size}`, `sha3-${size}`] as const),
  ['blake2b', 'blake2b512'],
  ['blake2s', 'blake2s256'],
]);

function hash(value: unknown, algorithm = 'sha1'): string {
  const name = ALGORITHMS.get(algorithm);
  if (name === undefined) {
    const known = [...ALGORITHMS.keys()].join(', ');
    throw new RangeError(`hash() has no algorithm ${describe(algorithm)}. It has ${known}.`);
  }
  const plain = operandOf(value) ?? '';
  const isRaw = typeof plain === 'string' || plain instanceof Uint8Array;
  return createHash(name)
    .update(isRaw ? plain : dumpJson(value, { sortsKeys: true }))
    .digest('hex');
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/;

function toMilliseconds(time: string | number | bigint): number {
  if (typeof time !== 'string') return Number(time) * 1000;
  const [, day = '', clock = '00:00', zone = ''] = ISO_TIME.exec(time) ?? [];
  const milliseconds = Date.parse(`${day}T${clock}${zone}`);
  // `Date` would take 30 February for a day in March.
  if (!Number.isNaN(milliseconds) && new Date(day).toISOString().startsWith(day)) {
    return milliseconds;
  }
  throw new RangeError('The text is not an ISO time, such as 2024-05-17T09:30:00Z.');
}

const timeDelta = (unitMs: number): JmesFunction => ({
  takes: ['string|number'],
  run: (time: string | number) => Math.floor((wallTime() - toMilliseconds(time)) / unitMs),
});

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

const onText = (run: JmesFunction['run'], ...others: JmesFunction['takes']): JmesFunction => ({
  takes: ['string', ...others],
  passesNull: true,
  run,
});

/** Nearly always the arguments are literals, but they may come from records, so few are kept. */
function remembering<Made>(make: (...texts: string[]) => Made): (...texts: string[]) => Made {
  const recent = new Map<string, Made>();
  return (...texts) => {
    const key = JSON.stringify(texts);
    if (recent.size > 256) recent.clear();
    const made = recent.get(key) ?? make(...texts);
    recent.set(key, made);
    return made;
  };
}

const substitutionOf = remembering(substitution);

/** DataYoga's additions. `compile` is for `filter_entries`, which takes an expression as text. */
export function extraFunctions(compile: (expression: string) => Evaluate): JmesFunctions {
  const predicateOf = remembering(compile);

  function filterEntries(object: JobRecord, expression: string): JobRecord {
    const predicate = predicateOf(expression);
    const entries = Object.entries(object).filter(([key, value]) => {
      try {
        return isTruthy(predicate({ key, value }));
      } catch {
        return false;
      }
    });
    // Unlike the predicate's other errors, running out of steps must not pass for `false`.
    spend(entries.length);
    return Object.fromEntries(entries);
  }

  return {
    ...textFunctions,
    in: {
      takes: ['any', 'array'],
      run: (value: unknown, items: unknown[]) => items.some((item) => areAlike(item, value)),
    },
    hash: {
      takes: ['any', 'string'],
      least: 1,
      check: (_: unknown, algorithm?: string) => hash(null, algorithm),
      run: hash,
    },
    uuid: { takes: [], run: randomUUID },
    time_delta_days: timeDelta(86_400_000),
    time_delta_seconds: timeDelta(1000),
    to_entries: {
      takes: ['object'],
      passesNull: true,
      run: (object: JobRecord) => Object.entries(object).map(([key, value]) => ({ key, value })),
    },
    from_entries: {
      takes: ['array'],
      passesNull: true,
      run: (entries: unknown[]) =>
        Object.fromEntries(
          entries
            .filter((entry) => isRecord(entry) && (entry.key ?? null) !== null)
            .map((entry) => [print(ownField(entry, 'key')), ownField(entry, 'value') ?? null]),
        ),
    },
    filter_entries: {
      takes: ['object', 'string'],
      passesNull: true,
      check: (_: unknown, expression = '@') => predicateOf(expression),
      run: filterEntries,
    },
  };
}

const textFunctions: JmesFunctions = {
  capitalize: onText((text: string) => words(text).map(capitalize).join(' ')),
  lower: onText((text: string) => text.toLowerCase()),
  upper: onText((text: string) => text.toUpperCase()),
  concat: { takes: ['array'], run: (items: unknown[]) => join(items.map(print), '') },
  replace: onText(
    (text: string, old: string, by: string) => (old === '' ? text : join(split(text, old), by)),
    'string',
    'string',
  ),
  left: onText((text: string, count: number) => sliceText(text, 0, count), 'integer'),
  right: onText((text: string, count: number) => sliceText(text, -count), 'integer'),
  mid: onText(
    (text: string, offset: number, count: number) => sliceText(text, offset, offset + count),
    'integer',
    'integer',
  ),
  split: {
    ...onText((text: string, delimiter: string = ',') => split(text, delimiter), 'string'),
    least: 1,
  },
  regex_replace: {
    takes: ['string', 'string', 'string'],
    check: (_: unknown, pattern?: string, replacement: string = '') =>
      pattern === undefined || substitutionOf(pattern, replacement),
    run: (text: string, pattern: string, replacement: string) =>
      substitutionOf(pattern, replacement)(text),
  },
  json_parse: { takes: ['string'], run: parseJson },
  base64_decode: {
    takes: ['string'],
    run: (text: string) => utf8.decode(Buffer.from(atob(text), 'latin1')),
  },
};
