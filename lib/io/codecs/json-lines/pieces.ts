import { FileError } from '../../locations/file-error.js';
import type { CodecInput } from '../codec.js';
import type { TextOptions } from '../options.js';
import { markupProblem, wideTextProblem } from '../other-formats.js';
import { tooLarge } from '../record-size.js';
import { splitLines } from '../text.js';
import { goesOn, isLeftOpen, SpanningJson, type Piece } from './spanning.js';

/** The texts of a file's values: its lines, unless the first value spans several. */
export async function* piecesOf(
  input: CodecInput,
  settings: Required<TextOptions>,
): AsyncGenerator<{ pieces: Piece[]; areLines: boolean }> {
  let line = 0;
  let isFirst = true;
  /** A first line that is left open, until the next shows why. */
  let held: Piece | undefined;
  let spanning: SpanningJson | undefined;
  for await (const lines of splitLines(input, settings)) {
    const pieces: Piece[] = [];
    for (const text of lines) {
      line++;
      if (!spanning && text.trim() === '') continue;
      if (isFirst) {
        // A comment or a Markdown fence is a bad line, and says nothing of the layout.
        isFirst = /^(?:\/\/|#|```)/.test(text);
        const problem = markupProblem(text) ?? wideTextProblem(text);
        if (problem) throw new FileError(input.name, undefined, problem);
        if (isLeftOpen(text)) {
          held = { line, text };
          continue;
        }
      } else if (held) {
        if (goesOn(held.text, text))
          (spanning = new SpanningJson(held.text)).push(held.text, held.line, pieces);
        else pieces.push(held);
        held = undefined;
      }
      if (spanning) spanning.push(text, line, pieces);
      else pieces.push({ line, text });
      const large = spanning?.lineOver(settings.maxRecordBytes);
      if (large !== undefined) {
        yield { pieces, areLines: false };
        throw new FileError(input.name, large, tooLarge(settings, 'an unclosed bracket'));
      }
    }
    yield { pieces, areLines: !spanning };
  }
  yield { pieces: held ? [held] : (spanning?.end(line) ?? []), areLines: !spanning };
}
