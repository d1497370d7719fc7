// An error and a record in words, for a log or a page.
import { messageOf } from './errors.js';
import { describe, isObject } from './options.js';

const LONGEST_REASON = 1000;
const DEEPEST_CAUSE = 5;
const MOST_ERRORS = 3;
/** The other fields of a thrown object may be a request, with its secrets. */
const TELLING_FIELDS = ['name', 'code', 'status', 'error', 'reason', 'title', 'detail'];

/** An error's message with those of its causes. One that is cut ends in `…`. */
export function reasonOf(error: unknown): string {
  const reason = wordsOf(error, 0);
  return reason.length > LONGEST_REASON ? `${reason.slice(0, LONGEST_REASON)}…` : reason;
}

function wordsOf(error: unknown, depth: number): string {
  const { cause, errors, message } = Object(error) as Record<string, unknown>;
  const own = (typeof message !== 'string' && fieldsOf(error)) || messageOf(error);
  if (depth === DEEPEST_CAUSE) return own;
  const causes = [errors ?? [], cause ?? []].flat();
  const untold = [...new Set(causes.slice(0, MOST_ERRORS).map((one) => wordsOf(one, depth + 1)))]
    .filter((words) => !own.includes(words))
    .concat(causes.length > MOST_ERRORS ? `and ${causes.length - MOST_ERRORS} more` : []);
  if (untold.length === 0) return own || String(error);
  return own ? `${own.replace(/\.$/, '')}: ${untold.join('; ')}` : untold.join('; ');
}

function fieldsOf(thrown: unknown): string {
  if (!isObject(thrown)) return '';
  const telling = TELLING_FIELDS.filter((name) =>
    ['string', 'number'].includes(typeof thrown[name]),
  );
  if (telling.length > 0)
    return telling.map((name) => `${name}: ${String(thrown[name])}`).join(', ');
  const names = Object.keys(thrown).slice(0, 10);
  return names.length > 0 ? `an object was thrown, with the fields ${names.join(', ')}` : '';
}

/** By its `id` and its key alone, since its other fields are not for a log. */
export function nameOfRecord(value: unknown, key?: unknown): string {
  if (Array.isArray(value)) return `a batch of ${value.length}`;
  const id = isObject(value) ? value.id : value;
  const ofKey = key === undefined ? '' : ` of key ${describe(key)}`;
  const hasId = typeof id === 'string' || typeof id === 'number' || typeof id === 'bigint';
  return hasId ? `the record ${describe(id)}${ofKey}` : `a record${ofKey}`;
}
