import { describe } from '../../../base/options.js';
import { closest } from '../../documents/suggest.js';

export function lackOf(field: string, others: readonly string[], fallback: string): Error {
  const near = closest(field, others);
  const hint = near === undefined ? '' : ` Did you mean ${describe(near)}?`;
  return new TypeError(
    `The record has no field ${describe(field)}.${hint} If it may be missing, write ${fallback}.`,
  );
}

export const partProblem = (field: string | undefined, fault: string): string =>
  `A part of the endpoint${field === undefined ? '' : `, from the field ${describe(field)},`} ${fault}.`;

export const [IS_BLANK, HAS_SLASH] = ['is missing, null or blank', 'holds a slash'];

export function checkJoinedText(text: string): void {
  if (!text.includes('?')) return;
  throw new SyntaxError('An endpoint is only a path. Put the query in extra_query_parameters.');
}
