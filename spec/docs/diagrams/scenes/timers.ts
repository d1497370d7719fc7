import { memoryState, shard } from 'rx-sluice';
import { EMPTY } from 'rxjs';
import { arrivals, type Scene } from '../recorder.js';

export const scene: Scene = {
  title: 'shard(letterOf, wakeIn600Ms, { state, onWake })',
  caption: 'Each record moves the timer of its key. A key that stays silent is woken once.',
  pipeline: (rows) =>
    arrivals({ a1: 0, b1: 200, a2: 450, a3: 900 }, 1800).pipe(
      rows.marbles('in'),
      shard(
        (label) => label[0],
        (_, { state }) => {
          state.wakeAt(Date.now() + 600);
          return EMPTY;
        },
        { state: memoryState({ maxKeys: 10 }), onWake: (letter) => `${String(letter)}!` },
      ),
      rows.marbles('out'),
    ),
};
