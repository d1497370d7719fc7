import fc from 'fast-check';
import { expect, it } from 'vitest';
import { logPages } from '../../../../lib/systems/postgres/changes/log-pages.js';
import { Pgoutput } from '../../../../lib/systems/postgres/changes/pgoutput.js';
import { lsnOf, positionAt } from '../../../../lib/systems/postgres/changes/progress.js';
import { collect } from '../../../support/flow.js';

const hex = (number, bytes) => number.toString(16).padStart(2 * bytes, '0');
const message = (kind, ...parts) =>
  Buffer.from(Buffer.from(kind).toString('hex') + parts.join(''), 'hex');
const cell = (tag, text) =>
  message(
    tag,
    hex(1, 2),
    '74',
    hex(Buffer.byteLength(text), 4),
    Buffer.from(text).toString('hex'),
  ).toString('hex');

const RELATION = message('R', hex(1, 4), '7300740064', hex(1, 2), '016b00', hex(25, 4), 'ffffffff');
const shape = { table: {}, keyAt: [0] };

/** What a server sends from `from` on. Each text is an insert, and each pair a change of key. */
function entriesOf(transactions, from) {
  const entries = [];
  const pgoutput = new Pgoutput((entry) => entries.push(entry));
  const read = (...parts) => pgoutput.read(message(...parts), 0);
  pgoutput.read(RELATION, 0);
  pgoutput.pass(hex(8, 8));
  for (const [at, changes] of transactions.entries()) {
    const [commit, end] = [hex(16 * at + 16, 8), hex(16 * at + 32, 8)];
    if (commit < from) continue;
    read('B', commit, hex(0, 8), hex(at, 4));
    for (const change of changes) {
      if (typeof change === 'string') read('I', hex(1, 4), cell('N', change));
      else read('U', hex(1, 4), cell('K', change[0]), cell('N', change[1]));
      pgoutput.pass(commit);
    }
    read('C', '00', commit, end, hex(0, 8));
    pgoutput.pass(commit);
  }
  pgoutput.pass(hex(2 ** 20, 8));
  return entries;
}

function pagesOf(transactions, position, size) {
  const entries = entriesOf(transactions, lsnOf(position));
  const reading = {
    take: async () => entries.splice(0, size),
    shapes: { known: { get: () => shape } },
    until: () => hex(2 ** 20, 8),
  };
  return collect(logPages({ position, copied: [] }, reading));
}

const changesIn = (pages) =>
  pages.flatMap(({ drafts }) => drafts.map(({ op, cells }) => `${op} ${cells[0]}`));

it('goes on from any position that it has given with just the changes after it', async () => {
  const text = fc.string({ unit: 'grapheme', maxLength: 3 });
  const change = fc.oneof(
    text,
    fc.tuple(text, text).filter(([old, key]) => old !== key),
  );
  const log = fc.array(fc.array(change, { maxLength: 3 }), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(log, fc.integer({ min: 1, max: 5 }), async (transactions, size) => {
      const all = transactions
        .flat()
        .flatMap((one) =>
          typeof one === 'string' ? `create ${one}` : [`delete ${one[0]}`, `create ${one[1]}`],
        );
      const pages = await pagesOf(transactions, positionAt(hex(16, 8)), size);
      expect(changesIn(pages)).toEqual(all);
      let given = 0;
      for (const { drafts, after, end } of pages) {
        const stops = drafts.map((_, at) => [++given, after(at + 1)]);
        for (const [count, { position }] of [...stops, [given, end]]) {
          expect(changesIn(await pagesOf(transactions, position, size))).toEqual(all.slice(count));
        }
      }
    }),
  );
});
