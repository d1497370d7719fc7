import { KEYS, type SettingsOf } from '../../../base/description.js';
import { messageOf } from '../../../base/errors.js';
import { isObject } from '../../../base/options.js';
import { isPromiseLike } from '../../../kernel/flow/reader.js';
import { parseJson } from '../../json/parse-json.js';
import { refusalOf, textsOf, type CodecInput, type FileEncoder } from '../codec.js';
import { flatLines } from './flat-lines.js';
import { endLastLine } from './last-line.js';
import { lineWithMarks, restoreMarks } from './marks.js';
import type { readJsonLinesOptions, ReadJsonLinesOptions } from './options.js';
import { piecesOf } from './pieces.js';

export async function* decodeJsonLines<T>(
  input: CodecInput,
  settings: Pick<
    SettingsOf<typeof readJsonLinesOptions, ReadJsonLinesOptions<T>>,
    'decode' | 'splitArrays' | 'encoding' | 'maxRecordBytes'
  >,
): AsyncGenerator<T[]> {
  const { splitArrays, decode = (value) => value as T } = settings;
  const declareStrings = stringDeclarer(input);
  for await (const { pieces, areLines } of piecesOf(input, settings)) {
    let records: T[] = [];
    let texts: string[] = [];
    const take = (count = records.length): T[] => {
      const taken = records.slice(0, count);
      textsOf.set(taken, texts);
      [records, texts] = [[], []];
      return taken;
    };
    for (const { line, text, problem: known } of pieces) {
      if (known) {
        yield take();
        await input.reject({ line, text }, known);
        continue;
      }
      const before = records.length;
      let value: unknown;
      try {
        // This also takes off the byte order mark that a joined file keeps.
        value = parseJson(text.trim());
        for (const part of splitArrays && areLines && Array.isArray(value) ? value : [value]) {
          declareStrings(part);
          restoreMarks(part, text);
          const record = decode(part);
          texts.push(records.length === before ? text : '');
          records.push(isPromiseLike(record) ? await record : record);
        }
      } catch (cause) {
        // Yielding first also lets a run that has ended stop here, before `onError` is called.
        yield take(before);
        const problem =
          value === undefined ? unparsable(cause, text, areLines) : refused(cause, settings);
        await input.reject({ line, text }, problem, { cause });
      }
    }
    yield take();
  }
}

/** Records may have any number of different fields. */
const MOST_DECLARED = 2000;

/** Declares each field when it first holds a string. */
function stringDeclarer({ declare }: CodecInput): (value: unknown) => void {
  const declared = new Set<string>();
  return (value) => {
    if (!isObject(value) || declared.size >= MOST_DECLARED) return;
    for (const name in value) {
      if (typeof value[name] !== 'string' || declared.has(name)) continue;
      declared.add(name);
      declare([[name, { kind: 'text', isFromJson: true }]]);
    }
  };
}

/** Common mistakes, as they look outside strings. */
const CURES = [
  [/^\s*(?:\/\/|#|```)/, 'Remove comments and Markdown fences.'],
  [/[:,[]\s*-?(?:NaN|Infinity)\s*[,\]}]/, 'Write NaN and Infinity as null, or in quotes.'],
  [/,\s*[\]}]/, 'Remove the comma before the closing bracket.'],
] as const;

function unparsable(cause: unknown, text: string, isLine: boolean): string {
  if (cause instanceof RangeError) return `this record cannot be taken: ${cause.message}.`;
  const problem = `this is not JSON (${messageOf(cause)}).`;
  const bare = text.replace(/\\./g, '').replace(/"[^"]*(?:"|$)/g, '""');
  const [, cure] = CURES.find(([mistake]) => mistake.test(bare)) ?? [];
  if (cure) return `${problem} ${cure}`;
  return isLine ? `${problem} Put one whole value on each line, as jq -c does.` : problem;
}

/** In a job `decode` is the block's own, and its user has never heard of it. */
const refused = (cause: unknown, settings: object): string =>
  KEYS in settings ? messageOf(cause) : refusalOf(cause);

export const jsonLinesEncoder: FileEncoder = {
  encode(records) {
    const flat = flatLines(records);
    if (flat) return flat;
    let text = '';
    for (const record of records) text += `${lineWithMarks(record)}\n`;
    return text;
  },
  resume: endLastLine,
};
