import { aggregate } from 'rx-sluice';
import { map } from 'rxjs';
import { arrivals, type Scene } from '../recorder.js';

export const scene: Scene = {
  title: 'aggregate({ time, window: { sizeMs: 4 }, graceMs: 1, … })',
  caption:
    'A digit is its record’s time. Window 0 to 3 still takes the 2, and closes once a 5 has come.',
  pipeline: (rows) =>
    arrivals({ a1: 0, b4: 300, a2: 600, b5: 900, c9: 1300 }, 1700).pipe(
      rows.marbles('in'),
      aggregate({
        time: (label) => Number(label[1]),
        window: { sizeMs: 4 },
        graceMs: 1,
        initial: (): string[] => [],
        reduce: (labels, label) => [...labels, label],
      }),
      map(({ value }) => value),
      rows.marbles('out'),
    ),
};
