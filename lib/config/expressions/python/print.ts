import { ExactNumber } from '../../../base/exact-number.js';
import { isList, isRecord, kindOf } from '../../records/values.js';
import { spendOn } from '../shared/budget.js';
import { compare, operandOf } from './compare.js';
import { isInteger, printFloat, WholeFloat } from './numbers.js';
import { join, replaceEach } from './text.js';

/** Python's `str`. */
export function print(value: unknown): string {
  const plain = operandOf(value);
  return typeof plain === 'string' ? plain : repr(value);
}

/** Python's `repr`. */
export function repr(value: unknown): string {
  if (value === null || value === undefined) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (isInteger(value) || value instanceof ExactNumber) return String(value);
  if (typeof value === 'number') return printFloat(value);
  if (value instanceof WholeFloat) return printFloat(value.value);
  if (typeof value === 'string') return quote(value, /[\\'\p{C}]|(?! )\p{Z}/gu);
  if (value instanceof Date) return repr(operandOf(value));
  if (value instanceof Uint8Array) {
    return `b${quote(Buffer.from(value).toString('latin1'), /[\\']|[^ -~]/g)}`;
  }
  if (isList(value)) return `[${join(spendOn(value).map(repr), ', ')}]`;
  if (!isRecord(value)) throw new TypeError(`Cannot print ${kindOf(value)}.`);
  const fields = spendOn(Object.entries(value)).map(
    ([key, field]) => `${repr(key)}: ${repr(field)}`,
  );
  return `{${join(fields, ', ')}}`;
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t' };
const hex = (code: number, width: number): string => code.toString(16).padStart(width, '0');

function quote(text: string, special: RegExp): string {
  const mark = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = replaceEach(text, special, (character) => {
    if (character === "'") return mark === "'" ? "\\'" : character;
    const code = character.codePointAt(0) as number;
    if (code > 0xff) return code > 0xffff ? `\\U${hex(code, 8)}` : `\\u${hex(code, 4)}`;
    return ESCAPES[character] ?? `\\x${hex(code, 2)}`;
  });
  return mark + escaped + mark;
}

/** Python's `json.dumps`, short of its escapes. `gap` follows each comma and colon. */
export function dumpJson(value: unknown, style: { sortsKeys?: boolean; gap?: string }): string {
  const { sortsKeys = false, gap = '' } = style;
  if (isList(value)) {
    const items = spendOn(value).map((item) => dumpJson(item, style));
    return `[${join(items, `,${gap}`)}]`;
  }
  if (isRecord(value)) {
    const keys = sortsKeys ? Object.keys(value).sort(compare) : Object.keys(value);
    const fields = spendOn(keys).map(
      (key) => `${JSON.stringify(key)}:${gap}${dumpJson(value[key], style)}`,
    );
    return `{${join(fields, `,${gap}`)}}`;
  }
  if (typeof value === 'bigint' || value instanceof WholeFloat) return repr(value);
  if (Number.isFinite(value) || value instanceof ExactNumber) return repr(value);
  return JSON.stringify(value instanceof Uint8Array ? repr(value) : spendOn(value ?? null));
}

/** Writes what `unsafe` matches in JSON text as `\u` escapes. */
export const escapeJson = (json: string, unsafe = /[^ -~]/g): string =>
  replaceEach(json, unsafe, (character) => `\\u${hex(character.charCodeAt(0), 4)}`);
