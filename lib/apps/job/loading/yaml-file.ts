import { LineCounter } from 'yaml';
import { parseYaml, type Flaw } from '../../../config/documents/parse-yaml.js';
import { childOf, toTree, type Path, type Tree } from '../../../config/documents/tree.js';
import { JobFileError, type Mistake } from './job-file-error.js';
import { readText } from './read-text.js';

/** A parsed file that can turn a path into a line and a column. */
export class YamlFile {
  readonly root: Tree;
  readonly #lines = new LineCounter();

  /** No error quotes a value of a file that `isSecret`. */
  constructor(
    readonly file: string,
    readonly isSecret: boolean,
  ) {
    const read = readText(file);
    if ('problem' in read) throw new JobFileError([{ file, problem: `The file ${read.problem}.` }]);
    this.#lines.addNewLine(0);
    for (const { index } of read.text.matchAll(/\n/g)) this.#lines.addNewLine(index + 1);
    const parsed = parseYaml(read.text, isSecret);
    if (Array.isArray(parsed)) throw new JobFileError(parsed.map((flaw) => this.place(flaw)));
    this.root = toTree(parsed);
  }

  treeAt(path: Path): Tree | undefined {
    return path.reduce<Tree | undefined>(childOf, this.root);
  }

  /** Points to a scalar itself, to the key of anything else, and for what is absent to its holder. */
  mistakeAt(path: Path, problem: string, part: 'key' | 'value' = 'value'): Mistake {
    const tree = this.treeAt(path);
    if (!tree) return this.mistakeAt(path.slice(0, -1), problem, 'key');
    const isAtKey = part === 'key' || 'children' in tree;
    return this.place({ offset: (isAtKey ? tree.keyOffset : undefined) ?? tree.offset, problem });
  }

  place({ offset, problem }: Flaw): Mistake {
    const { line, col } = this.#lines.linePos(offset);
    return { file: this.file, line, column: col, problem };
  }
}
