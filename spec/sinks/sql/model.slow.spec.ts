import fc from 'fast-check';
import { pull, run } from 'rx-sluice';
import { toSql } from 'rx-sluice/sql';
import { tap } from 'rxjs';
import { expect, test } from 'vitest';
import { open, query } from '../../support/sqlite.js';

const row = fc.record(
  {
    id: fc.nat(12),
    name: fc.oneof(fc.string({ unit: 'binary', maxLength: 4 }), fc.constantFrom(null, undefined)),
    n: fc.integer({ min: -2, max: 20 }),
  },
  { requiredKeys: ['id'] },
);

/** What writing the rows one by one leaves, in a table that refuses a negative `n`. */
function oneByOne(rows, isUpsert) {
  const table = new Map();
  const refused = new Set();
  for (const row of rows) {
    if (row.n < 0 || (table.has(row.id) && !isUpsert)) {
      refused.add(row);
      continue;
    }
    const given = Object.entries(row).filter(([, value]) => value !== undefined);
    table.set(row.id, { name: null, n: null, ...table.get(row.id), ...Object.fromEntries(given) });
  }
  return { stored: [...table.values()].sort((a, b) => a.id - b.id), refused };
}

test('the table, the dead letters and the output are those of writing one by one', async () => {
  const db = await open(':memory:');
  const inputs = fc.record({
    batches: fc.array(fc.array(row, { maxLength: 30, size: 'max' }), { maxLength: 5 }),
    isUpsert: fc.boolean(),
    concurrency: fc.integer({ min: 1, max: 3 }),
  });
  await fc.assert(
    fc.asyncProperty(inputs, async ({ batches, isUpsert, concurrency }) => {
      await query(db, 'delete from items');
      const [letters, passed, acked] = [[], [], []];
      await run(
        pull(batches, { ack: (batch) => acked.push(batch) }).pipe(
          toSql(db, 'items', {
            upsertOn: isUpsert ? ['id'] : undefined,
            onError: ({ value }) => letters.push(value),
            key: ({ id }) => id,
            concurrency,
          }),
          tap((batch) => passed.push(...batch)),
        ),
      );
      const rows = batches.flat();
      const { stored, refused } = oneByOne(rows, isUpsert);
      const places = (some) => some.map((row) => rows.indexOf(row)).sort((a, b) => a - b);
      expect(await query(db, 'select * from items order by id')).toEqual(stored);
      expect(places(letters)).toEqual(places([...refused]));
      expect(places(passed)).toEqual(places(rows.filter((row) => !refused.has(row))));
      expect(acked).toHaveLength(batches.length);
    }),
  );
});
