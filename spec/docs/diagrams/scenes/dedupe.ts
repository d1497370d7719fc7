import { dedupe } from 'rx-sluice';
import { arrivals, type Scene } from '../recorder.js';

export const scene: Scene = {
  title: 'dedupe({ id: letterOf, ttlMs: 1000 })',
  caption: 'Only the first record of a letter passes, until that letter is forgotten.',
  pipeline: (rows) =>
    arrivals({ a1: 0, b1: 300, a2: 600, b2: 900, a3: 1300 }, 1600).pipe(
      rows.marbles('in'),
      dedupe({ id: (label) => label[0] as string, ttlMs: 1000 }),
      rows.marbles('out'),
    ),
};
