// What every store's backend has to do.
import { expect, it } from 'vitest';
import { ConflictError, type Backend } from '../../../../lib/strategies/stores/backend.js';
import {
  LONGEST_KEY,
  LONGEST_STATE,
  randomText,
} from '../../../../lib/strategies/stores/format.js';
import { settingsOfStore, type StateStore } from '../../../../lib/strategies/stores/store.js';
import { upTo } from '../../../support/flow.js';

const HOUR = 3_600_000;
const { signal } = new AbortController();

/** A store's backend, in short words. */
export function handleOn(store: StateStore) {
  const { backend, name, table } = settingsOfStore(store) as { backend: Backend; name; table };
  const shelf = (kind, part = kind === 'keys' ? '' : 'part') => ({ kind, name, table, part });
  const commit = ({ shelves = [], ids = [], writes = [], token = randomText() }) =>
    backend.commit({ home: shelf('entries', ''), token, shelves, ids, writes }, signal);
  const load = (from, keys) => backend.load(from, keys, signal);
  return {
    backend,
    shelf,
    commit,
    load,
    change: (to, changes, sweep?) => commit({ shelves: [{ shelf: to, changes, sweep }] }),
    add: (to, ids, expires = Date.now() + HOUR, sweep?) =>
      commit({ ids: [{ shelf: to, ids, expires, sweep }] }),
    async texts(from, keys) {
      const rows = await load(from, keys);
      return keys.map((key) => rows.get(key)?.text);
    },
  };
}

/** With no `text` the key is deleted. */
export const changeOf = (key, expected, text?, times = {}) => ({
  key,
  expected,
  mayBeGone: false,
  row: text === undefined ? null : { text, ...times },
});

/** `open(name)` gives a new handle on the store of that name, as another process would have. */
export function itIsABackend(open: (name: string) => StateStore) {
  const fresh = (name = randomText()) => handleOn(open(name));

  it('clears one shelf or a whole store, and no store whose name begins the same', async () => {
    const name = randomText();
    const [own, other] = [fresh(name), fresh(`${name}x`)];
    const parts = ['a', 'ab', 'long'.repeat(50)];
    const left = async ({ shelf, texts }) => [
      ...(await Promise.all(parts.map((part) => texts(shelf('entries', part), ['k'])))).flat(),
      ...(await texts(shelf('ids'), ['id'])),
    ];
    for (const { shelf, change, add } of [own, other]) {
      for (const part of parts)
        await change(shelf('entries', part), [changeOf('k', undefined, 'v')]);
      await add(shelf('ids'), ['id']);
    }
    await own.backend.clear(own.shelf('entries', 'a'), signal);
    expect(await left(own)).toEqual([undefined, 'v', 'v', '']);
    await own.backend.clear(own.shelf('entries', ''), signal);
    expect(await left(own)).toEqual([undefined, undefined, undefined, undefined]);
    expect(await left(other)).toEqual(['v', 'v', 'v', '']);
  });

  it.each(['keys', 'entries'])('adds, changes, leaves and deletes %s', async (kind) => {
    const { shelf, change, texts } = fresh();
    const [own, keys] = [shelf(kind), ['a', 'b', 'c', 'd']];
    expect(await texts(own, keys)).toEqual([undefined, undefined, undefined, undefined]);
    await change(
      own,
      ['a', 'b', 'c'].map((key) => changeOf(key, undefined, `1:${key}`)),
    );
    const left = { ...changeOf('b', '1:b'), row: undefined };
    await change(own, [changeOf('a', '1:a', '{"x": 1}'), left, changeOf('c', '1:c')]);
    expect(await texts(own, keys)).toEqual(['{"x": 1}', '1:b', undefined, undefined]);
  });

  it.each(['keys', 'entries', 'ids'])('keeps apart %s that only look alike', async (kind) => {
    const { shelf, change, add, load } = fresh();
    const keys = [
      'a',
      'A',
      'a ',
      'é',
      'e',
      '😀',
      '😁',
      '"a"',
      'a\\',
      "a'",
      'NULL',
      '{a,b}',
      '1',
      '01',
      '?',
    ];
    keys.push('界'.repeat(LONGEST_KEY));
    for (const key of keys) {
      expect((await load(shelf(kind), [key])).size).toBe(0);
      if (kind === 'ids') await add(shelf(kind), [key]);
      else await change(shelf(kind), [changeOf(key, undefined, key)]);
    }
    const found = [...(await load(shelf(kind), keys))].map(([key, { text }]) => [key, text]);
    expect(found.sort()).toEqual(keys.map((key) => [key, kind === 'ids' ? '' : key]).sort());
  });

  it('keeps apart names and parts that only look alike', async () => {
    const [base, long] = [randomText(), 'x'.repeat(3000)];
    const parts = ['p', 'P', 'p ', 'a/p', 'a:p', `${long}1`, `${long}2`];
    for (const ending of ['a', 'A', 'a ', 'a/a', 'a:a']) {
      const { shelf, change, add } = fresh(base + ending);
      // Each would conflict with an earlier one that shared its rows.
      for (const own of [shelf('keys'), ...parts.map((part) => shelf('entries', part))]) {
        await expect(change(own, [changeOf('k', undefined, 'x')])).resolves.toBeUndefined();
      }
      for (const part of parts)
        await expect(add(shelf('ids', part), ['k'])).resolves.toBeUndefined();
    }
  });

  it('stores nothing of a commit that finds a key or an id other than it expects', async () => {
    const { shelf, commit, change, add, texts } = fresh();
    const [keys, entries, ids] = ['keys', 'entries', 'ids'].map((kind) => shelf(kind));
    await change(entries, [changeOf('k', undefined, 'old')]);
    await add(ids, ['had']);
    const attempt = (other, id) =>
      commit({
        shelves: [
          { shelf: keys, changes: [changeOf('new', undefined, 'x')], sweep: undefined },
          { shelf: entries, changes: [other], sweep: undefined },
        ],
        ids: [{ shelf: ids, ids: ['first', id], expires: Date.now() + HOUR, sweep: undefined }],
      });
    for (const other of [
      changeOf('k', 'OLD', 'x'),
      changeOf('k', undefined, 'x'),
      changeOf('gone', 'old', 'x'),
      { ...changeOf('k', 'other'), row: undefined },
      { ...changeOf('k', 'other', 'x'), mayBeGone: true },
    ]) {
      await expect(attempt(other, 'second')).rejects.toThrow(ConflictError);
    }
    await expect(attempt(changeOf('k', 'old', 'x'), 'had')).rejects.toThrow(ConflictError);
    expect(await texts(keys, ['new'])).toEqual([undefined]);
    expect(await texts(entries, ['k'])).toEqual(['old']);
    expect(await texts(ids, ['first', 'second', 'had'])).toEqual([undefined, undefined, '']);
    await attempt({ ...changeOf('gone', 'old', 'x'), mayBeGone: true }, 'second');
    expect(await texts(entries, ['gone'])).toEqual(['x']);
  });

  it('makes a commit once, even if another has come between its attempts', async () => {
    const name = randomText();
    const [one, other] = [fresh(name), fresh(name)];
    const keys = one.shelf('keys');
    const commit = {
      token: randomText(),
      shelves: [{ shelf: keys, changes: [changeOf('k', undefined, 'first')], sweep: undefined }],
      ids: [{ shelf: one.shelf('ids'), ids: ['i'], expires: Date.now() + HOUR, sweep: undefined }],
    };
    await Promise.all([one.commit(commit), one.commit(commit)]);
    await other.change(keys, [changeOf('k', 'first', 'second')]);
    await one.commit(commit);
    expect(await one.texts(keys, ['k'])).toEqual(['second']);
  });

  it('lets exactly one of the commits that race for a key win', async () => {
    const name = randomText();
    const handles = upTo(4).map(() => fresh(name));
    const keys = handles[0].shelf('keys');
    for (let round = 0, text; round < 5; round++) {
      const outcomes = await Promise.all(
        handles.map(({ change }, at) =>
          change(keys, [changeOf('k', text, `${round} ${at}`)]).catch((error) => error.name),
        ),
      );
      expect(outcomes.filter(Boolean)).toEqual(upTo(3).map(() => 'ConflictError'));
      [text] = await handles[0].texts(keys, ['k']);
      expect(text).toBe(`${round} ${outcomes.indexOf(undefined)}`);
    }
  });

  it('gives the entries that are due, earliest first', async () => {
    const { backend, shelf, change, load } = fresh();
    const own = shelf('entries');
    const dues = { c: 8.64e15, a: -5, b: 1_700_000_000_001, none: undefined, moved: 1, gone: 2 };
    await change(
      own,
      Object.entries(dues).map(([key, due]) => changeOf(key, undefined, 'x', { due })),
    );
    await change(own, [changeOf('moved', 'x', 'x'), changeOf('gone', 'x')]);
    const due = async (upTo, most) =>
      (await backend.due(own, upTo, most, signal)).map(({ key }) => key);
    expect(await due(Infinity, 10)).toEqual(['a', 'b', 'c']);
    expect(await due(Infinity, 2)).toEqual(['a', 'b']);
    expect(await due(dues.b - 1, 10)).toEqual(['a']);
    expect(await due(-Infinity, 10)).toEqual([]);
    expect((await backend.due(own, dues.b, 10, signal)).at(-1)).toEqual({ key: 'b', due: dues.b });
    expect((await load(own, ['c'])).get('c')).toEqual({ text: 'x', due: dues.c });
    expect(await backend.count(own, signal)).toBe(5);
  });

  it('sweeps out what has expired, and nothing else', async () => {
    const { shelf, change, add, texts, load } = fresh();
    const [entries, ids, now] = [shelf('entries'), shelf('ids'), Date.now()];
    const sweep = { before: now + 2 * HOUR, most: 10 };
    const expiries = { old: now + HOUR, edge: sweep.before, never: undefined };
    const keys = Object.keys(expiries);
    await change(
      entries,
      keys.map((key) => changeOf(key, undefined, 'x', { expires: expiries[key] })),
    );
    expect((await load(entries, ['old'])).get('old')).toEqual({ text: 'x', expires: expiries.old });
    await change(entries, [changeOf('new', undefined, 'x')], sweep);
    expect(await texts(entries, keys)).toEqual([undefined, 'x', 'x']);
    await add(ids, ['old'], expiries.old);
    await add(ids, ['new'], now + 3 * HOUR, sweep);
    expect(await texts(ids, ['old', 'new'])).toEqual([undefined, '']);
  });

  it('takes many keys, and the largest states, in one commit', async () => {
    const { shelf, change, add, texts, load } = fresh();
    const [own, keys] = [shelf('entries'), upTo(12_000).map(String)];
    await change(
      own,
      keys.map((key) => changeOf(key, undefined, key)),
    );
    await add(shelf('ids'), keys);
    expect(await texts(own, keys)).toEqual(keys);
    expect((await load(shelf('ids'), keys)).size).toBe(keys.length);
    await change(
      own,
      keys.map((key) => changeOf(key, key)),
    );
    expect((await load(own, keys)).size).toBe(0);
    const large = '界'.repeat(LONGEST_STATE);
    await change(
      shelf('keys'),
      ['a', 'b'].map((key) => changeOf(key, undefined, large)),
    );
    expect((await texts(shelf('keys'), ['a', 'b'])).every((text) => text === large)).toBe(true);
  });
}
