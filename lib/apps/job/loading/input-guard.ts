// A job file is trusted, and its input may come from anyone who can start a workflow.
import type { Path } from '../../../config/documents/tree.js';
import { Unresolved } from './placeholders.js';

/** Options that hold code or choose what runs. So does an `expression` at any depth. */
const CODE = new Set<unknown>([
  ...['template', 'query', 'condition', 'foreach', 'cmd', 'args'],
  ...['active_record_indicator', 'inactive_record_mapping'],
]);

/** What could end a literal in SQL, JMESPath, Jinja or the JSON around one of them. */
const BREAKS_OUT = /['"\\{}\0]/;

/** Options that hold a path, and what in one would lead out of its folder. */
const LEADS_OUT = new Map<unknown, RegExp>([
  ['file', /^[/\\]|^[a-z]:|(^|[/\\])\.\.([/\\]|$)/i],
  ['endpoint', /[?#%\\\t\n\r]|(^|\/)\.\.(\/|$)/],
]);

/** Whether what follows `text` stands between single quotes. */
export const endsInQuotes = (text: string): boolean => text.split("'").length % 2 === 0;

/** Throws unless `value`, from the input, is only data at `path`. Numbers and booleans always are. */
export function checkStaysData(value: unknown, path: Path, isQuoted = false): void {
  if (typeof value === 'object' && value !== null) {
    for (const [key, item] of Object.entries(value)) checkStaysData(item, [...path, key]);
  }
  if (typeof value !== 'string' || /^(-?\d+(\.\d+)?|true|false)$/.test(value)) return;
  const at = path.indexOf('with');
  const option = at < 0 ? undefined : path[at + 1];
  if (LEADS_OUT.get(option)?.test(value)) {
    throw new Unresolved(`Text from the input would lead this ${option} out of its folder.`);
  }
  if (at < 0 && path.at(-1) === 'uses') throw new Unresolved('The input cannot choose a block.');
  if (!CODE.has(option) && !path.includes('expression')) return;
  if (!isQuoted) {
    throw new Unresolved(
      "Text from the input would be code here. Put it between single quotes, as in '${input:name}'.",
    );
  }
  if (BREAKS_OUT.test(value)) {
    throw new Unresolved('Text from the input cannot have a quote, a backslash or a brace here.');
  }
}
