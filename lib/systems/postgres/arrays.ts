import { jsonIn } from '../../io/json/parse-json.js';
import {
  convertFor,
  JsonScalar,
  refuse,
  type ColumnType,
  type Origin,
} from '../sql/columns/column.js';

/** An element of PostgreSQL's own text for an array, in quotes or not. */
const ELEMENT = /"((?:\\[^]|[^"\\])*)"|(?:\\[^]|[^\s{},"\\])(?:\\[^]|[^{},"\\])*/g;
const BOUNDS = /^\s*(\[-?\d+:-?\d+\])+=/;

const quotedElement = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;

/** An array type. It takes arrays, JSON text and PostgreSQL's own text. */
export function arrayOf(element: ColumnType, type: string): ColumnType {
  const isJson = /^jsonb?$/.test(type);
  // Only boxes are not parted by commas, so pg cannot write an array of them.
  const isBox = type === 'box';

  /** A string that was parsed from JSON is no JSON text. */
  function elementsOf(list: unknown[], origin: Origin, isParsed: boolean): unknown[] {
    return Array.from(list, (value) => {
      if (Array.isArray(value)) return elementsOf(value, origin, isParsed);
      const isScalar = isJson && isParsed && typeof value === 'string';
      return convertFor(element, isScalar ? new JsonScalar(value) : value, origin);
    });
  }

  function fromLiteral(text: string, origin: Origin): string {
    const bounds = BOUNDS.exec(text)?.[0] ?? '';
    const elements = text.slice(bounds.length).replace(ELEMENT, (whole, inQuotes?: string) => {
      if (inQuotes === undefined && /^null\s*$/i.test(whole)) return whole;
      const given = (inQuotes ?? whole.trimEnd()).replace(/\\([^])/g, '$1');
      const value = convertFor(element, given, origin);
      // Bytes were written as the server reads them.
      if (typeof value === 'object') return value === null ? 'NULL' : whole;
      return quotedElement(typeof value === 'string' ? value : (value as number).toString());
    });
    return bounds + elements;
  }

  const boxes = (part: unknown): string =>
    Array.isArray(part)
      ? `{${part.map(boxes).join(';')}}`
      : typeof part === 'string'
        ? quotedElement(part)
        : 'NULL';

  return {
    convert(given, origin) {
      // A column of JSON holds an array with bounds as a string.
      const value = typeof given === 'string' && given.startsWith('"[') ? jsonIn(given) : given;
      const isText = typeof value === 'string';
      if (isText && (BOUNDS.test(value) || !value.trimStart().startsWith('['))) {
        return isBox ? value : fromLiteral(value, origin);
      }
      const list = isText ? jsonIn(value) : value;
      if (!Array.isArray(list))
        return 'toPostgres' in Object(list) ? list : refuse('it is no array');
      const elements = elementsOf(list, origin, isText);
      return isBox ? boxes(elements) : elements;
    },
  };
}
