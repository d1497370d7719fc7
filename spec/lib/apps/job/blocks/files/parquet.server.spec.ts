import { join } from 'node:path';
import { readParquet } from 'rx-sluice/files';
import { expect, it } from 'vitest';
import { toJson } from '../../../../../../lib/io/json/to-json.js';
import { all } from '../../../../../support/files.js';
import { useDatabase } from '../relational/support.js';
import { dataFolder, use } from '../shared/helpers.js';

const rig = useDatabase('postgres');

it("gives a Parquet file a table's types, though its first 1,000 rows are null", async () => {
  await rig.sql(`create table $t (id bigint primary key, n integer, price numeric(6,2), day date,
    at timestamptz, days date[], doc jsonb)`);
  await rig.sql('insert into $t (id) select generate_series(1, 1000)');
  await rig.sql(`insert into $t select generate_series(1001, 1003), 7, 1.5, '2024-03-04',
    '2024-03-04 09:30:00.123456+02', '{2024-03-04}', '"123"'`);
  const job = { input: rig.use('read'), steps: [use('parquet.write', { file: 'out' })] };
  const { dir } = await rig.run(job, { files: dataFolder });
  const rows = await all(readParquet(join(dir, 'data/out')));
  expect([rows.length, rows[1002]]).toMatchObject([
    1003,
    { id: 1003n, n: 7, price: '1.50', day: expect.any(Date), days: [expect.any(Date)], doc: '123' },
  ]);
  expect(toJson(rows[1002].at)).toBe('"2024-03-04T07:30:00.123456Z"');
});
