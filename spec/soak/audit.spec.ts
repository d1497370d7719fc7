import { describe, expect, it } from 'vitest';
import { answers } from './answers.js';
import { Audit } from './audit.js';
import { OUTPUTS } from './outputs.js';
import { horizonAt, recordOf } from './records.js';
import { failuresOf } from './verdict.js';

const EXACT = Object.keys(OUTPUTS).filter((output) => output !== 'letters');

/** The right rows of each output. The plain computation closes what it can after every `step` records. */
function rowsOf(records, step = Infinity) {
  const rows = Object.fromEntries(Object.keys(OUTPUTS).map((output) => [output, []]));
  const right = answers((output, row) => rows[output].push(row));
  for (const record of records) {
    if (record.id % step === 0) right.closeUpTo(horizonAt(record.id));
    right.add(record);
  }
  right.closeUpTo(Infinity);
  return rows;
}

const RECORDS = Array.from({ length: 6000 }, (_, id) => recordOf(1, id));
const RIGHT = rowsOf(RECORDS);

/** What the soak says when `spoil` has been at the rows of one output. */
function failuresAfter(spoiled: string, spoil) {
  const audit = new Audit();
  for (const [output, rows] of Object.entries(RIGHT)) {
    for (const row of rows) audit.expect(output, row);
    for (const row of output === spoiled ? spoil(rows) : rows) audit.see(output, row);
  }
  const failures = failuresOf({ found: audit.findings(), rounds: [] });
  return failures.filter((text) => text.startsWith('Rows'));
}

describe('the audit', () => {
  it('passes the right answers, and a dead letter that comes twice', () => {
    expect(failuresAfter('letters', (rows) => [...rows, rows[0]])).toEqual([]);
  });

  it.each(Object.keys(OUTPUTS))('finds a lost, an invented or a wrong row in %s', (output) => {
    const { name, values } = OUTPUTS[output];
    expect(failuresAfter(output, (rows) => rows.slice(0, -1))).toEqual(['Rows lost: 1']);
    const invent = (rows) => [...rows, { ...rows[0], [name[0]]: 1e9 }];
    expect(failuresAfter(output, invent)).toEqual(['Rows duplicated or invented: 1']);
    for (const column of values) {
      const change = (rows) => rows.with(0, { ...rows[0], [column]: `${rows[0][column]}1` });
      expect(failuresAfter(output, change)).toEqual(['Rows with a wrong value: 1']);
    }
  });

  it.each(EXACT)('finds a duplicate in %s', (output) => {
    const repeat = (rows) => [...rows, rows[0]];
    expect(failuresAfter(output, repeat)).toEqual(['Rows duplicated or invented: 1']);
  });

  it.each(['totals', 'clicks', 'history'])('finds a key out of order in %s', (output) => {
    const delayFirst = ([first, ...rest]) => [...rest, first];
    expect(failuresAfter(output, delayFirst)).toEqual(['Rows out of key order: 1']);
  });

  it('counts as lost only the rows of the rounds that are due', () => {
    const audit = new Audit();
    for (const round of [1, 2]) audit.expect('tasks', { id: round, cents: 5 }, round);
    expect([audit.hasAllOf(0), audit.hasAllOf(1)]).toEqual([true, false]);
    expect(audit.findings(1).lost).toBe(1);
  });
});

describe('the plain computation', () => {
  it('gives the totals, windows, sessions and pairs of a small case', () => {
    const one = (id, input, at, cents) => ({ id, input, key: 7, at, cents, kind: 'good' });
    const rows = rowsOf([
      one(1, 'orders', 6000, 10),
      one(2, 'payments', 7500, 11),
      one(3, 'orders', 9001, 20),
      one(4, 'orders', 12_501, 40),
    ]);
    expect(rows.totals.map(({ total }) => total)).toEqual([10, 30, 70]);
    expect(rows.windows).toEqual([
      { key: 7, start: 0, until: 10_000, count: 2, total: 30, most: 20 },
      { key: 7, start: 10_000, until: 20_000, count: 1, total: 40, most: 40 },
    ]);
    expect(rows.sessions).toEqual([
      { key: 7, start: 6000, until: 12_501, count: 2, digest: 330 },
      { key: 7, start: 12_501, until: 16_001, count: 1, digest: 40 },
    ]);
    expect(rows.pairs).toEqual([
      { order_id: 1, payment_id: 2, key: 7, cents: 10, paid: 11 },
      { order_id: 3, key: 7, cents: 20 },
      { order_id: 4, key: 7, cents: 40 },
    ]);
  });

  it('gives the same rows however often it closes what is over', () => {
    const sorted = (rows) =>
      Object.values(rows).map((own) => own.map((row) => JSON.stringify(row)).sort());
    expect(sorted(rowsOf(RECORDS, 100))).toEqual(sorted(RIGHT));
  });
});

describe('the verdict', () => {
  const found = new Audit().findings();
  const over = (live) =>
    Array.from({ length: 50 }, (_, round) => ({ live: live(round), resident: 150 }));

  it('lets a process warm up, and peak', () => {
    const rounds = over((round) => (round === 49 ? 90 : Math.min(10 + 2 * round, 30)));
    expect(failuresOf({ found, rounds })).toEqual([]);
  });

  it('fails a steady leak', () => {
    expect(failuresOf({ found, rounds: over((round) => 30 + 0.4 * round) })).toEqual([
      "The survivor's live memory, by quarters of the run: 32, 37, 42, 47 MB",
    ]);
  });

  it('fails a soak that stopped early', () => {
    const error = 'worker-1 ended with 1.';
    expect(failuresOf({ found, rounds: [], error })).toEqual([`It stopped early: ${error}`]);
  });
});
