import { describe } from '../../../base/options.js';
import { isNumber, isRecord } from '../../records/values.js';
import { toFixed } from '../python/numbers.js';
import { repr } from '../python/print.js';
import { codePoints, sliceText } from '../python/text.js';
import { spendOnMatches } from '../shared/budget.js';
import { checkLength } from '../shared/limits.js';
import { lookUp, plain, repeat, toNumber, toText } from './values.js';

/** `align` is `<`, `>`, `^`, or `=` to pad after the sign. */
export function pad(text: string, width: number, align: string, fill = ' '): string {
  const missing = Math.max(width - codePoints(text).length, 0);
  const sign = align === '=' && /^[+-]/.test(text) ? text.charAt(0) : '';
  const before = align === '<' ? 0 : align === '^' ? Math.floor(missing / 2) : missing;
  return sign + repeat(fill, before) + text.slice(sign.length) + repeat(fill, missing - before);
}

function convert(value: unknown, type: string, precision: number | undefined): string {
  if (type === 's') return sliceText(toText(value), 0, precision);
  if (type === 'r') return repr(value);
  if (type === '') return toText(value);
  const number = toNumber(value);
  if (type === 'f') return toFixed(Number(number), precision ?? 6);
  if (type === '%') return `${toFixed(Number(number) * 100, precision ?? 6)}%`;
  if (typeof number === 'number' && !Number.isFinite(number)) {
    throw new RangeError('Only a finite number can be written as an integer.');
  }
  const integer = typeof number === 'bigint' ? number : BigInt(Math.trunc(number));
  const digits = integer.toString(/x/i.test(type) ? 16 : 10);
  return type === 'X' ? digits.toUpperCase() : digits;
}

const SPECIFIER = /^(?:(.)?([<>^=]))?(\+)?(0)?(\d*)(,)?(?:\.(\d\d?))?([sdfxX%r]?)$/u;

/** Python's `format(value, specifier)`, for the common specifiers. */
function format(value: unknown, specifier: string): string {
  const match = SPECIFIER.exec(specifier);
  if (!match || (match[7] && !match[8])) {
    throw new SyntaxError(`The format ${describe(specifier)} is not supported.`);
  }
  const [, fill, align, plus, zero, width, comma, precision, type = ''] = match;
  let text = convert(value, type, precision === undefined ? undefined : Number(precision));
  if (comma) text = text.replace(/\d+/, (digits) => BigInt(digits).toLocaleString('en-US'));
  if (plus && !text.startsWith('-')) text = `+${text}`;
  const usual = isNumber(plain(value)) ? (zero ? '=' : '>') : '<';
  return pad(text, Number(width), align ?? usual, fill ?? zero);
}

/** Like `replace`, but stops before the text outgrows its limit. */
function fillIn(template: string, slots: RegExp, fill: (...parts: string[]) => string): string {
  let length = 0;
  return spendOnMatches(template, slots).replace(slots, (...parts: string[]) => {
    const text = fill(...parts);
    checkLength((length += text.length));
    return text;
  });
}

/** Python's `template % values`. */
export function percentFormat(template: string, values: readonly unknown[]): string {
  let next = 0;
  const slots = /%(?:\((\w+)\))?([-+0]*)(\d*(?:\.\d+)?)(.?)/g;
  const text = fillIn(template, slots, (_, name: string | undefined, flags, size, type) => {
    if (type === '%') return '%';
    if (name === undefined && next >= values.length) {
      throw new TypeError('The format needs more values.');
    }
    const value = name === undefined ? values[next++] : lookUp(values[0], name);
    const align = flags.includes('-') ? '<' : flags.includes('0') ? '0=' : '>';
    return format(value, align + (flags.includes('+') ? '+' : '') + size + type.replace('i', 'd'));
  });
  const isByName = next === 0 && isRecord(values[0]);
  if (next < values.length && !isByName) throw new TypeError('The format has too many values.');
  return text;
}

/** Python's `template.format(*values, **named)`. A slot cannot look into its value. */
export function braceFormat(template: string, values: readonly unknown[], named: unknown): string {
  let next = 0;
  const slots = /\{\{|\}\}|\{([^{}:]*)(?::([^{}]*))?\}/g;
  return fillIn(template, slots, (slot, name, specifier: string | undefined) => {
    if (slot === '{{' || slot === '}}') return slot.charAt(0);
    const value = /^\d*$/.test(name) ? values[name ? Number(name) : next++] : lookUp(named, name);
    if (value === undefined) throw new TypeError(`The format has no value for ${slot}.`);
    return format(value, specifier ?? '');
  });
}
