import { median } from '../bench/report.js';

/** With fewer samples than this, a process is still warming up. */
const LEAST_SAMPLES = 20;
/** Resident memory also counts what the allocator keeps, and so swings more. */
const MOST_GROWTH = { live: 1.2, resident: 1.5 };

const count = new Intl.NumberFormat('en', { maximumFractionDigits: 0 }).format;

/** Gives the report as lines, each with whether it is a failure. */
export function verdict({ found, rounds, error }): { text: string; isFailure?: boolean }[] {
  const mustBeNone = (what: string, figure: number) => ({
    text: `${what}: ${count(figure)}`,
    isFailure: figure > 0,
  });
  const rows = Object.entries<number>(found.rows).map(([output, n]) => `${output} ${count(n)}`);
  return [
    ...(error ? [{ text: `It stopped early: ${error.stack ?? error}`, isFailure: true }] : []),
    { text: `Rows checked: ${rows.join(', ')}` },
    mustBeNone('Rows lost', found.lost),
    mustBeNone('Rows duplicated or invented', found.duplicated),
    mustBeNone('Rows with a wrong value', found.wrong),
    mustBeNone('Rows out of key order', found.outOfOrder),
    ...found.examples.map((text) => ({ text, isFailure: true })),
    { text: `Dead letters repeated, as they may be: ${count(found.repeats)}` },
    ...Object.keys(MOST_GROWTH).map((kind) => growth(kind, rounds)),
  ];
}

export const failuresOf = (outcome) =>
  verdict(outcome).flatMap(({ text, isFailure }) => (isFailure ? [text] : []));

/** The first quarter is for warming up, so the last is held against the second. */
function growth(kind: string, rounds) {
  const what = `The survivor's ${kind} memory`;
  if (rounds.length < LEAST_SAMPLES) return { text: `${what}: too short a run to judge` };
  const figures = rounds.map((sample) => sample[kind]);
  const quarters = [0, 1, 2, 3].map((quarter) =>
    median(figures.slice((quarter * figures.length) / 4, ((quarter + 1) * figures.length) / 4)),
  );
  return {
    text: `${what}, by quarters of the run: ${quarters.map(count).join(', ')} MB`,
    isFailure: quarters[3] > MOST_GROWTH[kind] * quarters[1],
  };
}
