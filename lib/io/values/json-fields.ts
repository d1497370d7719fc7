// Some JSON values look like something else once they are parsed: a string like JSON text, and null or
// a boolean like SQL's. A source marks those few records. A spread copies the mark, and JSON leaves it out.

export type JsonAtom = string | boolean | null;

const JSON_FIELDS = Symbol.for('rx-sluice.jsonFields');

type Marked = Record<string, unknown> & { [JSON_FIELDS]?: Record<string, JsonAtom> };

/** Says that the value in this field is a JSON value. */
export function markAsJson(record: Record<string, unknown>, field: string): void {
  const marked: Marked = record;
  marked[JSON_FIELDS] = { ...marked[JSON_FIELDS], [field]: record[field] as JsonAtom };
}

/** Few records have any, so this spares a look at each field. */
export const hasJsonMarks = (record: object): boolean => JSON_FIELDS in record;

/** Whether the field still holds the JSON value that a source put there. */
export function isMarkedAsJson(record: object, field: string): boolean {
  const marks = (record as Marked)[JSON_FIELDS];
  return (
    marks !== undefined && Object.hasOwn(marks, field) && marks[field] === (record as Marked)[field]
  );
}

/** Files often hold an object or an array as JSON text within a string. */
export function isDocument(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}
