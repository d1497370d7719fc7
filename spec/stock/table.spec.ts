import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { acknowledge, discard, ReceiptError, sink } from 'rx-sluice';
import * as rx from 'rxjs';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { sorted, upTo } from '../support/flow.js';
import { elapse, play, startFor } from '../support/virtual-time.js';
import { expectEachSettledOnce, idsIn, ledger, recordsUpTo, trial, writers } from './oracle.js';
import { dropping, ending, exact, lossless, others, refused, wholeInput } from './table.js';

const COUNT = 200;
/** Over what the limits of a trial allow any row, and well under the input. */
const BOUND = 110;

const casesOf = (rows) =>
  Object.entries(rows).flatMap(([name, operators]) =>
    [operators].flat().map((operator, at) => [at > 0 ? `${name} (${at + 1})` : name, operator]),
  );

const working = Object.keys({ ...exact, ...lossless, ...dropping, ...ending });
const failing = Object.keys({ ...wholeInput, ...refused });

beforeEach(() => void vi.useFakeTimers());

it('has every export of RxJS once, and at least 85% of the operators work', () => {
  const load = createRequire(import.meta.url);
  const exported = new Set(['rxjs', 'rxjs/operators'].flatMap((entry) => Object.keys(load(entry))));
  expect([...working, ...failing, ...others].sort()).toEqual([...exported].sort());
  expect(working.length / (working.length + failing.length)).toBeGreaterThan(0.85);
});

it.each([
  ['Operators that work', working.filter((name) => name !== 'pipe')],
  ['Operators that are refused', failing],
])('the manual lists under "%s" what this table does', (heading, names) => {
  const page = readFileSync(new URL('../../docs/stock-operators.md', import.meta.url), 'utf8');
  const section = page.split(/^## /m).find((part) => part.startsWith(`${heading}\n`)) ?? '';
  const firstCells = section.match(/^\|[^|]+/gm)?.join() ?? '';
  const listed = new Set([...firstCells.matchAll(/`(\w+)[^`]*`/g)].map(([, name]) => name));
  expect([...listed].sort()).toEqual(names.toSorted());
});

async function soundTrial(operator, writer) {
  const seen = await trial((source) => operator(source), { writer, count: COUNT });
  expect(seen.error).toBeUndefined();
  expect(seen.early).toEqual([]);
  expect(seen.mostAhead).toBeLessThan(BOUND);
  expect(seen.written.length).toBeGreaterThan(0);
  expectEachSettledOnce(seen);
  return seen;
}

describe.each(Object.entries(writers))('before %s', (_, writer) => {
  it.each(casesOf(exact))('%s gives what it gives in plain RxJS', async (__, operator) => {
    const { written, nacked } = await soundTrial(operator, writer);
    const plain = operator(rx.from(recordsUpTo(COUNT))).pipe(rx.toArray());
    expect(written).toEqual(await elapse(rx.lastValueFrom(plain)));
    expect(nacked).toEqual([]);
  });

  it.each(casesOf(lossless))('%s has every record written', async (__, operator) => {
    const { written, acked } = await soundTrial(operator, writer);
    expect([sorted([...new Set(idsIn(written))]), sorted(acked)]).toEqual([
      upTo(COUNT),
      upTo(COUNT),
    ]);
  });

  it.each(casesOf(dropping))('%s has what it drops acknowledged', async (__, operator) => {
    const { written, acked } = await soundTrial(operator, writer);
    expect(new Set(idsIn(written)).size).toBeLessThan(COUNT);
    expect(sorted(acked)).toEqual(upTo(COUNT));
  });

  it.each(Object.entries(ending))('%s leaves what it cuts off', async (__, [operator, count]) => {
    const { written, acked, read } = await soundTrial(operator, writer);
    expect(sorted(acked)).toEqual(count === undefined ? idsIn(written) : upTo(count));
    expect(read).toBeLessThan(COUNT);
  });

  it.each(casesOf(wholeInput))('%s works on each window', async (__, operator) => {
    // The last window is empty, which is an error to `last` and `single`.
    const whole = rx.pipe(
      rx.windowCount(4),
      rx.mergeMap(
        rx.pipe(
          operator,
          rx.catchError(() => rx.EMPTY),
        ),
      ),
    );
    expect(sorted((await soundTrial(whole, writer)).acked)).toEqual(upTo(COUNT));
  });
});

it.each(casesOf({ ...exact, ...lossless }))(
  'with no ack, %s stops reading for a stuck sink',
  async (_, operator) => {
    const { seen, source, write } = ledger({ count: 3000, hasAck: false, writeMs: Infinity });
    const handle = await startFor(400, operator(source).pipe(sink(write)));
    handle.abort();
    expect(seen.read).toBeGreaterThan(0);
    expect(seen.read).toBeLessThan(1300);
  },
);

describe.each(casesOf({ ...wholeInput, ...refused }))('%s', (name, operator) => {
  it('is refused by its name, past catchError, with nothing acknowledged', async () => {
    const hidden = rx.pipe(
      operator,
      rx.catchError(() => rx.EMPTY),
    );
    const { error, acked, read } = await trial((source) => hidden(source));
    expect(error).toBeInstanceOf(ReceiptError);
    expect(error.message).toMatch(new RegExp(`\\b${name}\\b`));
    // Only a record shows that its Subject emits nothing.
    expect([acked, read]).toEqual([[], name === 'publishLast' ? 1 : 0]);
  });

  it.each([
    ['acknowledge()', acknowledge],
    ['the last sink', discard],
  ])('is accepted after %s', async (_, finish) => {
    const { seen, source } = ledger({ count: 5 });
    await play(source.pipe(finish(), operator));
    expect(seen.acked.length).toBeGreaterThan(0);
    expect(seen.acked).toEqual(upTo(seen.acked.length));
  });
});
