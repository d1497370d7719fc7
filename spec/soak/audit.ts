import { OUTPUTS } from './outputs.js';

const MOST_EXAMPLES = 20;

const spell = (row, columns: string[]) => columns.map((column) => row[column] ?? '').join();

/** Strikes each row that arrives off the rows that are expected, so it holds only those that are on their way. */
export class Audit {
  /** By output, and then by name in the order in which they were expected. */
  readonly #awaited = new Map(Object.keys(OUTPUTS).map((output) => [output, new Map()]));
  readonly #mayRepeat = new Set<string>();
  readonly #rows = Object.fromEntries(Object.keys(OUTPUTS).map((output) => [output, 0]));
  readonly #faults = { duplicated: 0, wrong: 0, outOfOrder: 0 };
  readonly #examples: string[] = [];
  #repeats = 0;

  expect(output: string, row, round = 0) {
    const { name, values } = OUTPUTS[output];
    const awaited = { values: spell(row, values), previous: `${row.previous}`, round };
    this.#awaited.get(output).set(spell(row, name), awaited);
  }

  /** Give an output's rows in the order in which they were stored. */
  see(output: string, row) {
    const all = this.#awaited.get(output);
    const [name, values] = [spell(row, OUTPUTS[output].name), spell(row, OUTPUTS[output].values)];
    const [awaited, seen] = [all.get(name), `${output} ${name}: ${values}`];
    if (!awaited) {
      if (this.#mayRepeat.has(seen)) this.#repeats++;
      else this.#note('duplicated', `${seen} came again, or should never have come`);
      return;
    }
    all.delete(name);
    this.#rows[output]++;
    if (OUTPUTS[output].isAtLeastOnce) this.#mayRepeat.add(seen);
    if (values !== awaited.values) this.#note('wrong', `${seen} should be ${awaited.values}`);
    if (all.has(awaited.previous))
      this.#note('outOfOrder', `${seen} came before ${awaited.previous}`);
  }

  /** Whether these outputs have all the rows of the rounds up to this one. */
  hasAllOf(round: number, outputs = Object.keys(OUTPUTS)) {
    return outputs.every((output) => {
      const [oldest] = this.#awaited.get(output).values();
      return !oldest || oldest.round > round;
    });
  }

  get rowCount() {
    return Object.values(this.#rows).reduce((sum, count) => sum + count);
  }

  get hasFaults() {
    return this.#examples.length > 0;
  }

  /** A row of the rounds up to this one that has not come is lost. */
  findings(round = Infinity) {
    const examples = [...this.#examples];
    let lost = 0;
    for (const [output, all] of this.#awaited) {
      const missing = [...all].filter(([, awaited]) => awaited.round <= round);
      lost += missing.length;
      for (const [name, { values }] of missing.slice(0, 3)) {
        examples.push(`${output} ${name}: ${values} never came, as one of ${missing.length}`);
      }
    }
    return { rows: this.#rows, lost, ...this.#faults, repeats: this.#repeats, examples };
  }

  #note(fault: string, example: string) {
    this.#faults[fault]++;
    if (this.#examples.length < MOST_EXAMPLES) this.#examples.push(example);
  }
}
