import { LineCounter, type ParsedNode } from 'yaml';
import { parseYaml, type Flaw } from './parse-yaml.js';
import { childOf, toTree, type Path, type Tree } from './tree.js';

/** Something that is wrong, and where, if there was text. Lines and columns count from 1. */
export interface Finding {
  readonly line?: number;
  readonly column?: number;
  readonly problem: string;
}

/** Of the findings in one error. */
export const MOST_SHOWN = 100;

/** YAML text, parsed, which can turn a path into a line and a column. */
export class YamlDocument {
  /** What keeps the text from being read. With any, the document is empty. */
  readonly flaws: readonly Flaw[];
  /** With no byte order mark, and `\n` between lines. Offsets count in this. */
  readonly text: string;
  readonly syntax: ParsedNode | null;
  readonly root: Tree;
  readonly #lines = new LineCounter();

  /** No error quotes a value of a document that `isSecret`. */
  constructor(
    given: string,
    readonly isSecret: boolean,
  ) {
    const text = (this.text = given.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n'));
    this.#lines.addNewLine(0);
    for (const { index } of text.matchAll(/\n/g)) this.#lines.addNewLine(index + 1);
    const parsed = parseYaml(text, isSecret);
    [this.flaws, this.syntax] = Array.isArray(parsed) ? [parsed, null] : [[], parsed];
    this.root = toTree(this.syntax);
  }

  treeAt(path: Path): Tree | undefined {
    return path.reduce<Tree | undefined>(childOf, this.root);
  }

  /** Points to a scalar itself, to the key of anything else, and for what is absent to its holder. */
  findingAt(path: Path, problem: string, part: 'key' | 'value' = 'value'): Finding {
    const tree = this.treeAt(path);
    if (!tree) return this.findingAt(path.slice(0, -1), problem, 'key');
    const isAtKey = part === 'key' || 'children' in tree;
    return this.locate({ offset: (isAtKey ? tree.keyOffset : undefined) ?? tree.offset, problem });
  }

  locate({ offset, problem }: Flaw): Finding {
    const { line, col } = this.#lines.linePos(offset);
    return { line, column: col, problem };
  }
}

/** From the top of the text down. An alias repeats the mistakes of its anchor, so each is kept once. */
export function inOrder<Found extends Finding>(findings: readonly Found[]): Found[] {
  const distinct = new Map(findings.map((one) => [JSON.stringify(one), one]));
  return [...distinct.values()].sort(
    (a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0),
  );
}
