import type { Origin } from '../../../config/documents/check.js';
import {
  inOrder,
  MOST_SHOWN,
  type Finding,
  type YamlDocument,
} from '../../../config/documents/document.js';
import { oneLine } from '../../../config/documents/one-line.js';
import type { Path } from '../../../config/documents/tree.js';
import { WorkflowError } from '../model/errors.js';

/** A definition has mistakes. The message has a line for each. */
export class DefinitionError extends WorkflowError {
  constructor(readonly mistakes: readonly Finding[]) {
    const lines = mistakes.map(({ line, column = 1, problem }) =>
      line === undefined ? problem : `Line ${line}, column ${column}: ${problem}`,
    );
    super('invalid', lines.join('\n'));
  }
}

/** Gathers what is wrong with a definition, so that one refusal lists it all. */
export class Mistakes implements Origin {
  readonly #found: Finding[] = [];
  #unshown = 0;

  /** There is a document if the definition came as text. */
  constructor(private readonly document?: YamlDocument) {}

  add(path: Path, word: () => string, part?: 'key' | 'value'): void {
    this.keep(() => this.document?.findingAt(path, word(), part) ?? { problem: word() });
  }

  keep(find: () => Finding): void {
    if (this.#found.length === MOST_SHOWN) this.#unshown++;
    else this.#found.push(find());
  }

  throwIfAny(): void {
    if (this.#found.length > 0) throw this.toError();
  }

  toError(): DefinitionError {
    const shown = inOrder(this.#found.map((one) => ({ ...one, problem: oneLine(one.problem) })));
    if (this.#unshown > 0) shown.push({ problem: `…and ${this.#unshown} more.` });
    return new DefinitionError(shown);
  }
}

/** What a message calls the value at `path`, such as `triggers[2].when`. */
export function nameAt(path: Path): string {
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key.slice(0, 100)}`));
  return steps.join('').slice(1) || 'The workflow';
}
