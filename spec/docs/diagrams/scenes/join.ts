import { join } from 'rx-sluice';
import { map } from 'rxjs';
import { arrivals, type Scene } from '../recorder.js';

const letterOf = (label: string) => label[0]?.toLowerCase();
const timeOf = (label: string) => Number(label[1]);

export const scene: Scene = {
  title: "join(left, right, { key, time, withinMs: 2, graceMs: 0, keep: 'left' })",
  caption: 'A digit is its record’s time. b2 comes alone, once both sides are past its time.',
  pipeline: (rows) =>
    join(
      arrivals({ a1: 0, b2: 300, c7: 900 }, 1700).pipe(rows.marbles('left')),
      arrivals({ A3: 550, B6: 1150, C8: 1500 }, 1700).pipe(rows.marbles('right')),
      { key: [letterOf, letterOf], time: [timeOf, timeOf], withinMs: 2, graceMs: 0, keep: 'left' },
    ).pipe(
      map(({ left, right }) => (right ? [left, right] : [left])),
      rows.marbles('out'),
    ),
};
