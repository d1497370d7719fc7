import { redact as redactText } from '../../../base/redact.js';

const HIDDEN = '${…}';

/** A shorter value is hidden only as a word of its own, and where it is known to be meant. */
const SHORTEST = 4;

/** `isAboutOne` says that the message is about a value that was substituted. */
export function redact(message: string, secrets: ReadonlySet<string>, isAboutOne: boolean): string {
  const long = [...secrets].filter((secret) => secret.length >= SHORTEST);
  const rest = redactText(message, long, HIDDEN);
  if (!isAboutOne) return rest;
  // A quotation that is cut short would match no secret.
  return rest
    .replace(/'[^']*…'/g, `'${HIDDEN}'`)
    .replace(/[^\s'"`]+/g, (word) => (secrets.has(word) ? HIDDEN : word));
}
