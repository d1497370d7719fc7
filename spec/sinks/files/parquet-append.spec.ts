import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parquetMetadata } from 'hyparquet';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { readParquet, toParquet } from 'rx-sluice/files';
import { describe, expect, it } from 'vitest';
import { all, send } from '../../support/files.js';
import { withFooter } from '../../support/parquet.js';
import { tempDir } from '../../support/temp-dir.js';

const newPath = () => join(tempDir(), 'a.parquet');
const fileOf = (column) => Buffer.from(parquetWriteBuffer({ columnData: [column] }));
const changed = (change) =>
  withFooter(fileOf({ name: 'a', data: [1, 2], type: 'DOUBLE' }), (footer) =>
    change(footer.field_4[0]),
  );

describe('toParquet with append', () => {
  it('adds to the rows of every type, run after run', async () => {
    const path = newPath();
    const full = {
      ...{ s: 'é', b: true, big: 2n ** 60n, d: 1.5, t: new Date(5) },
      ...{ bytes: new Uint8Array([255]), json: { big: 2n ** 60n } },
    };
    const empty = Object.fromEntries(Object.keys(full).map((name) => [name, null]));
    for (const batch of [[full, empty], [], [{ s: 'x' }]]) {
      await send([batch], toParquet(path, { append: true, rowGroupSize: 1 }));
    }
    expect(await all(readParquet(path))).toEqual([full, empty, { ...empty, s: 'x' }]);
    expect(readdirSync(dirname(path))).toEqual(['a.parquet']);
  });

  it.each([
    [fileOf({ name: 'a', data: ['x'], type: 'STRING' }), 'are a (string), and not a (double)'],
    [fileOf({ name: 'a', data: [1], type: 'VARIANT' }), "column 'a' has a type that cannot be"],
    [Buffer.from('not Parquet at all'), 'not a whole Parquet file'],
    [changed((group) => (group.field_3 = 1n)), 'it has 2 rows, but the footer gives 1'],
    [changed((group) => (group.field_1[0].field_3.field_9 = 999n)), 'outside the file'],
    [changed((group) => (group.field_1[0].field_3.field_6 = 2n ** 31n)), 'bytes. Write to another'],
  ])('leaves a file alone that it cannot add to (%#)', async (content, message) => {
    const path = newPath();
    writeFileSync(path, content);
    const sink = toParquet(path, { append: true, columns: { a: 'double' }, onError: 'skip' });
    await expect(send([[{ a: 1 }]], sink)).rejects.toThrow(message);
    expect(readFileSync(path)).toEqual(content);
    expect(readdirSync(dirname(path))).toEqual(['a.parquet']);
  });

  it('refuses to make a series as well', () => {
    expect(() => toParquet('a', { append: true, newFile: true })).toThrow('append needs');
  });
});

it('toParquet writes the list of metadata that fastparquet needs to append', async () => {
  const path = newPath();
  await send([[{ a: 1 }]], toParquet(path));
  const { buffer } = new Uint8Array(readFileSync(path));
  expect(parquetMetadata(buffer).key_value_metadata).toEqual([]);
});

it('toParquet appends to a zipped file', async () => {
  const path = `${newPath()}.gz`;
  for (const a of [1, 2]) await send([[{ a }]], toParquet(path, { append: true }));
  expect(await all(readParquet(path))).toEqual([{ a: 1 }, { a: 2 }]);
});
