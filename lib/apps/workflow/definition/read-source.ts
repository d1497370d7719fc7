import { visit, type ParsedNode } from 'yaml';
import { digits } from '../../../base/options.js';
import { YamlDocument } from '../../../config/documents/document.js';
import { MOST_DEPTH, TOO_DEEP } from '../../../config/documents/limits.js';
import type { Flaw } from '../../../config/documents/parse-yaml.js';
import type { Tree } from '../../../config/documents/tree.js';
import { WorkflowError } from '../model/errors.js';
import type { Json } from '../model/json.js';
import { toPayload } from '../model/payload.js';
import { MOST_DEFINITION_BYTES } from './limits.js';
import { Mistakes } from './mistakes.js';

export interface Draft {
  readonly value: Json;
  /** Knows the lines and columns, if there was text. */
  readonly mistakes: Mistakes;
}

const WHAT = 'The workflow';
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;

/** Reads a definition that is an object, or JSON or YAML text. */
export function readSource(given: unknown): Draft {
  const { value, mistakes } =
    typeof given === 'string' ? parseText(given) : { value: given, mistakes: new Mistakes() };
  return { value: toPayload(value, WHAT, MOST_DEFINITION_BYTES).json, mistakes };
}

function parseText(given: string): { value: unknown; mistakes: Mistakes } {
  if (Buffer.byteLength(given) > MOST_DEFINITION_BYTES) {
    const limit = `${digits(MOST_DEFINITION_BYTES)} bytes`;
    throw new WorkflowError('too-large', `${WHAT} is over the limit of ${limit}.`);
  }
  if (given.includes('\0')) {
    throw new WorkflowError('invalid', `${WHAT} is not UTF-8 text: save it as that.`);
  }
  const document = new YamlDocument(given, false);
  const mistakes = new Mistakes(document);
  const note = (offset: number, problem: string): null => {
    mistakes.keep(() => document.locate({ offset, problem }));
    return null;
  };
  for (const { offset, problem } of commentInJson(document.text) ?? document.flaws)
    note(offset, problem);
  mistakes.throwIfAny();
  const value = valueOf(document.root, unquotedIn(document.syntax), note);
  mistakes.throwIfAny();
  return { value, mistakes };
}

/** YAML would read it as a part of the next key. */
function commentInJson(text: string): Flaw[] | undefined {
  if (!/^\s*(?:\{\s*["/]|\/[/*])/.test(text)) return undefined;
  const offset = text
    .replace(/"(?:\\.|[^"\\\n])*"?/g, (string) => ' '.repeat(string.length))
    .search(/(?<![^\s,{[])\/[/*]/);
  return offset < 0 ? undefined : [{ offset, problem: 'JSON has no comments. YAML has, after #.' }];
}

/** What is written with neither quotes nor a tag, by its offset. */
function unquotedIn(document: ParsedNode | null): Map<number, string> {
  const words = new Map<number, string>();
  visit(document, {
    Scalar(_, { type, tag, range, source }) {
      if (type === 'PLAIN' && !tag && range && source) words.set(range[0], source);
    },
  });
  return words;
}

/** An alias shares its anchor's value, so that the work is no more than the text is long. */
function valueOf(
  root: Tree,
  unquoted: ReadonlyMap<number, string>,
  note: (offset: number, problem: string) => null,
): Json {
  const built = new Map<object, Json>();

  function build(tree: Tree, depth: number): Json {
    if (tree.kind === 'mistake') return note(tree.offset, tree.problem);
    if (tree.kind === 'scalar') return tree.value === null ? null : scalar(tree.offset, tree.value);
    if (depth > MOST_DEPTH) return note(tree.offset, TOO_DEEP);
    if (!built.has(tree.children)) {
      const entries = [...tree.children].map(([key, to]) => [key, build(to, depth + 1)] as const);
      const items = entries.map(([, item]) => item);
      built.set(tree.children, tree.kind === 'map' ? Object.fromEntries(entries) : items);
    }
    return built.get(tree.children) ?? null;
  }

  // Unlike in a job file, a word means what it does in JSON: `1e3` is a number, `no` and `007` are text.
  function scalar(offset: number, value: Json): Json {
    const word = unquoted.get(offset);
    if (word === undefined || /^(?:true|false)$/i.test(word)) return value;
    if (!NUMBER.test(word)) return word;
    const number = Number(word);
    const isExact = /[.eE]/.test(word) ? Number.isFinite(number) : String(number + 0) === word;
    return isExact || number === 0
      ? number
      : note(offset, 'This number would lose digits. Put it in quotes, as text.');
  }

  return build(root, 1);
}
