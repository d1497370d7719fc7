import { expect, it } from 'vitest';
import { Replays } from '../../../../../../lib/apps/job/blocks/relational/replays.js';

const stateOf = (key, closed, text = '') => ({
  ...{ key: String(key), closed, isActive: false },
  row: { columns: ['id', 'text'], values: [key, text] },
});
const LARGE = 'x'.repeat(2 ** 20);

function filled(...first) {
  const replays = new Replays();
  const returning = Array.from({ length: 40 }, (_, key) => stateOf(key, 1, LARGE));
  replays.sift([...first, ...returning], true).commit();
  return replays;
}

it('writes the waiting rows of a snapshot once they take too much memory', () => {
  const replays = filled();
  expect(replays.due).toHaveLength(0);
  replays.makeRoom();
  expect(replays.due).toHaveLength(40);
});

it('asks for a version instead, if a key has several states', () => {
  const replays = filled(stateOf('a', 0), stateOf('a', 0));
  expect(() => replays.makeRoom()).toThrow('Set version_column');
});

it('remembers every key that it has written', () => {
  const replays = new Replays();
  const states = Array.from({ length: 4000 }, (_, key) => stateOf(key, 0));
  replays.sift(states.slice(0, 2000), true).commit();
  expect(states.filter(({ key }) => replays.isInDoubt(key))).toEqual(states.slice(2000));
});
