import { oneLine } from '../../../config/documents/one-line.js';
import { WorkflowError } from '../model/errors.js';

export type Path = readonly (string | number)[];

export interface Place {
  readonly line: number;
  readonly column: number;
}

/** Where a path's key or value is written, if the definition came as text. */
type Locate = (path: Path, part: 'key' | 'value') => Place | undefined;

const MOST_SHOWN = 100;

/** Gathers what is wrong with a definition, so that one refusal lists it all. */
export class Mistakes {
  readonly #found: { readonly place: Place | undefined; readonly problem: string }[] = [];
  #unshown = 0;

  constructor(private readonly locate: Locate = () => undefined) {}

  /** `word` is called only for those that are shown, since a suggestion takes time to find. */
  add(path: Path, word: () => string, part: 'key' | 'value' = 'value'): void {
    if (this.#found.length === MOST_SHOWN) this.#unshown++;
    else this.addAt(this.locate(path, part), word());
  }

  addAt(place: Place | undefined, problem: string): void {
    if (this.#found.length === MOST_SHOWN) this.#unshown++;
    else this.#found.push({ place, problem: oneLine(problem) });
  }

  throwIfAny(): void {
    if (this.#found.length > 0) throw this.toError();
  }

  toError(): WorkflowError {
    const inOrder = this.#found.toSorted(({ place: a }, { place: b }) =>
      a && b ? a.line - b.line || a.column - b.column : 0,
    );
    const lines = inOrder.map(({ place, problem }) =>
      place ? `Line ${place.line}, column ${place.column}: ${problem}` : problem,
    );
    if (this.#unshown > 0) lines.push(`…and ${this.#unshown} more.`);
    return new WorkflowError('invalid', [...new Set(lines)].join('\n'));
  }
}

/** What a message calls the value at `path`, such as `triggers[2].when`. */
export function nameAt(path: Path): string {
  const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key.slice(0, 100)}`));
  return steps.join('').slice(1) || 'The workflow';
}
