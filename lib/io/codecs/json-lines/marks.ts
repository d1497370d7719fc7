// A JSON column's null would come back as SQL's, and its string "[1]" as an array. A tab after such a
// value tells our reader so, and is plain white space to any other.
import { isObject } from '../../../base/options.js';
import { fieldAsJson, toJson } from '../../json/to-json.js';
import { hasJsonMarks, isDocument, isMarkedAsJson, markAsJson } from '../../values/json-fields.js';

const isAmbiguous = (value: unknown): boolean =>
  value === null || (typeof value === 'string' && isDocument(value));

const fieldText = (name: string, value: unknown): string =>
  `${JSON.stringify(name)}:${fieldAsJson(value, name)}`;

export function lineWithMarks(record: unknown): string {
  if (!isObject(record) || !hasJsonMarks(record)) return toJson(record);
  const fields = Object.entries(record)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      const mark = isAmbiguous(value) && isMarkedAsJson(record, name) ? '\t' : '';
      return fieldText(name, value) + mark;
    });
  return `{${fields.join()}}`;
}

export function restoreMarks(record: unknown, line: string): void {
  if (!isObject(record) || !/[l"]\t[,}]/.test(line)) return;
  for (const [name, value] of Object.entries(record)) {
    if (isAmbiguous(value) && line.includes(`${fieldText(name, value)}\t`))
      markAsJson(record, name);
  }
}
