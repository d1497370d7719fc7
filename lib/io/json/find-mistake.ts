// Apart from the parser, so that only those who show a place load a second one.
import { printParseErrorCode, visit, type JSONVisitor } from 'jsonc-parser';
import { messageOf } from '../../base/errors.js';
import { DEEPEST_NESTING, offsetPastNesting } from './parse-json.js';

/** Says where and why `parseJson` threw `error`, as in "line 2, column 10: value expected". */
export function findMistake(json: string, error: unknown, firstLine = 1): string {
  const at = (offset: number, reason: string): string => {
    let [line, start] = [firstLine, 0];
    for (let end; (end = json.indexOf('\n', start)) >= 0 && end < offset; start = end + 1) line++;
    return `line ${line}, column ${offset - start + 1}: ${reason}`;
  };
  const tooDeepAt = offsetPastNesting(json);
  if (tooDeepAt !== undefined) return at(tooDeepAt, `nested over ${DEEPEST_NESTING} deep`);
  // V8 gives a position for only some mistakes, so a slower parser finds the first one.
  const onError: JSONVisitor['onError'] = (code, offset) => {
    const words = printParseErrorCode(code).replace(/\B(?=[A-Z])/g, ' ');
    throw new SyntaxError(at(offset, words.toLowerCase()));
  };
  try {
    visit(json, { onError }, { disallowComments: true });
    return at(0, messageOf(error));
  } catch (first) {
    return messageOf(first);
  }
}
