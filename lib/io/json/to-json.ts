import { configure } from 'safe-stable-stringify';

const withBigints = configure({ deterministic: false, circularValue: TypeError });

/** A record as JSON. A bigint keeps all its digits. Throws a `TypeError` for what JSON cannot hold. */
export function toJson(record: unknown): string {
  let json: string | undefined;
  try {
    json = JSON.stringify(record);
  } catch {
    // Only a record with a bigint pays for the slower writer.
    json = withBigints(record);
  }
  if (json === undefined)
    throw new TypeError(`A record of type ${typeof record} has no JSON form.`);
  return json;
}
