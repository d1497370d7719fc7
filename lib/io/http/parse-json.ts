import { printParseErrorCode, visit } from 'jsonc-parser';
import { messageOf } from '../../base/errors.js';
import {
  DEEPEST_NESTING,
  offsetPastNesting,
  parseJson as parseExactly,
} from '../json/parse-json.js';
import { Refusal } from './reply.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function textOf(body: Uint8Array): string {
  try {
    return utf8.decode(body);
  } catch {
    throw new Refusal(400, 'The body is not UTF-8.');
  }
}

/** Parses a body, or the part of one that begins on `firstLine`. Throws a 400 with the place. */
export function parseJson(text: string, firstLine = 1): unknown {
  const refusal = (offset: number, reason: string): Refusal =>
    new Refusal(400, `Bad JSON at ${placeOf(text, offset, firstLine)}: ${reason}.`);
  try {
    return parseExactly(text);
  } catch (error) {
    const tooDeepAt = offsetPastNesting(text);
    if (tooDeepAt !== undefined) throw refusal(tooDeepAt, `nested over ${DEEPEST_NESTING} deep`);
    // V8 gives a position for only some mistakes, so a slower parser finds the first one.
    visit(
      text,
      {
        onError(code, offset) {
          throw refusal(offset, inWords(printParseErrorCode(code)));
        },
      },
      { disallowComments: true },
    );
    throw refusal(0, messageOf(error));
  }
}

const inWords = (name: string): string => name.replace(/\B(?=[A-Z])/g, ' ').toLowerCase();

function placeOf(text: string, offset: number, firstLine: number): string {
  let line = firstLine;
  let start = 0;
  for (let end; (end = text.indexOf('\n', start)) >= 0 && end < offset; start = end + 1) line++;
  return `line ${line}, column ${offset - start + 1}`;
}
