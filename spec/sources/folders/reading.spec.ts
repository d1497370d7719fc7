import { symlinkSync, utimesSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { linesOf, readFiles, toParquet, toJsonLines } from 'rx-sluice/files';
import { describe, expect, it } from 'vitest';
import { matcherOf } from '../../../lib/io/folders/pattern.js';
import { all, send } from '../../support/files.js';
import { bucket, folder, idsOf, jsonl } from './support.js';

const atOnce = { settleMs: 0 };

describe('readFiles', () => {
  it('reads each file in the format of its suffix, with 2 before 10', async () => {
    const { at } = folder({
      '1.CSV': 'id\tb\n1\tx\n',
      '2.jsonl.gz': gzipSync(jsonl(2)),
      '10.tsv': 'id;b\n3,5;y\n',
      '11.json': '[{"id":4},{"id":5}]',
      '12.ndjson': '',
    });
    await send([[{ id: 6 }]], toParquet(at('20.parquet'), { columns: { id: 'int32' } }));
    expect(await all(readFiles(at('*'), atOnce))).toEqual([
      { id: '1', b: 'x' },
      { id: 2 },
      { id: '3,5', b: 'y' },
      ...[4, 5, 6].map((id) => ({ id })),
    ]);
  });

  const tree = {
    'a.jsonl': jsonl(1),
    'b (old)/[x]/c.jsonl': jsonl(2),
    'd/e.jsonl': jsonl(3),
    'd/f/g.ndjson': jsonl(4),
  };
  it.each([
    ['*.jsonl', [1]],
    ['**/*.jsonl', [1, 2, 3]],
    ['**/*.{jsonl,ndjson}', [1, 2, 3, 4]],
    ['*/?.jsonl', [3]],
    ['[ad]*/**', [3, 4]],
    ['b (old)/[x]/*', [2]],
    ['b (*)/*/*', [2]],
    ['b (old)/[x]/c.jsonl', [2]],
    ['d', [3, 4]],
    ['d/', [3, 4]],
    ['a.jsonl', [1]],
  ])('finds %s', async (pattern, ids) => {
    expect(await idsOf(folder(tree).at(pattern))).toEqual(ids);
  });

  it('takes a file: URL, and reads a linked file but goes round no linked folder', async () => {
    const { at, dir } = folder({ 'in/a.jsonl': jsonl(1), 'b.jsonl': jsonl(2) });
    symlinkSync(at('b.jsonl'), at('in/b.jsonl'));
    symlinkSync(dir, at('in/loop'));
    symlinkSync(at('none'), at('in/c.jsonl'));
    expect(await idsOf(pathToFileURL(at('in')))).toEqual([1, 2]);
  });

  it('leaves out hidden and unfinished files, unless the pattern spells them', async () => {
    const names = ['.partial-1-a.jsonl', '.writing-b.jsonl', '.replaced-c.jsonl', '.git/d.jsonl'];
    const others = ['_SUCCESS', '_temporary/e.jsonl', 'f.jsonl.part', '~$g.csv', '.DS_Store'];
    const { at, dir, put } = folder({ '_1.jsonl': jsonl(1) });
    for (const name of [...names, ...others]) put(name, jsonl(9));
    put('.own.jsonl', jsonl(2));
    expect(await idsOf(dir)).toEqual([1]);
    expect(await idsOf(at('.*.jsonl'))).toEqual([2]);
    expect(await idsOf(at('*.part'), { format: 'json-lines' })).toEqual([9]);
    const objects = new Map([...names, ...others, 'a.jsonl'].map((name, id) => [name, jsonl(id)]));
    expect(await idsOf(bucket(objects))).toEqual([9]);
  });

  it('reads the series that stands for a path', async () => {
    const { at } = folder();
    await send([[{ id: 1 }], [{ id: 2 }]], toParquet(at('out.parquet'), { rollRows: 1 }));
    expect(await idsOf(at('out.parquet'), atOnce)).toEqual([1, 2]);
  });

  it('reads a file and then the series that came after it, but none that it has replaced', async () => {
    const { at, put } = folder({ 'out.jsonl': jsonl(0) });
    await send([[{ id: 1 }], [{ id: 2 }]], toJsonLines(at('out.jsonl'), { rollRows: 1 }));
    expect(await idsOf(at('out.jsonl'), atOnce)).toEqual([0, 1, 2]);
    put('out.jsonl', jsonl(3));
    utimesSync(at('out.jsonl'), new Date('2099-01-01'), new Date('2099-01-01'));
    expect(await idsOf(at('out.jsonl'), atOnce)).toEqual([3]);
  });

  it('matches a name with a line end, and a pattern that ends in backslashes', () => {
    expect(matcherOf('**/*.csv')('k=a\u2028/\nb.csv')).toBe(true);
    expect(matcherOf('*\\\\\\\\')('a\\\\')).toBe(true);
  });

  it('takes a format, its options and a codec', async () => {
    const { at } = folder({ 'a.txt': '1|x\n', 'b.txt': '2|y\n' });
    const csv = { format: 'csv', columns: ['id', 'b'], delimiter: '|' };
    expect(await idsOf(at('*'), csv)).toEqual([1, 2]);
    expect(await all(readFiles(at('*'), { format: { decode: linesOf } }))).toEqual(['1|x', '2|y']);
  });

  it('refuses, before any record, what it cannot read', async () => {
    const { at } = folder({ 'a.jsonl': jsonl(1), 'notes.md': '# Hi' });
    const seen = [];
    await expect(idsOf(at('*'), { decode: (row) => seen.push(row) })).rejects.toThrow(
      /notes\.md: its suffix names no format\. Set format/,
    );
    expect(seen).toEqual([]);
    await expect(idsOf(at('*.csv'))).rejects.toThrow('*.csv: no file matches it.');
    await expect(idsOf(at('x/*'), { follow: true })).rejects.toThrow('there is no such folder');
    expect(() => readFiles({ name: 'x', read: () => [] })).toThrow('list');
    expect(() => readFiles('*', { folow: true })).toThrow('folow');
  });

  it('fails on a folder that cannot be listed, and misses no file in silence', async () => {
    const { at } = folder({ 'a/b.jsonl': jsonl(1) });
    symlinkSync(at('loop'), at('loop'));
    await expect(idsOf(at('*/*.jsonl'))).rejects.toThrow('loop/: it cannot be read');
  });

  it('tells its progress over all the files', async () => {
    const { dir } = folder({ 'a.jsonl': jsonl(1), 'b.jsonl': jsonl(2, 3, 4) });
    const shares = [];
    await idsOf(dir, { onProgress: (share) => shares.push(share) });
    expect(shares).toEqual([0.25, 1]);
  });
});

describe('a folder such as day=2026-03-04', () => {
  it('gives its field as text, before decode, unless the record has it', async () => {
    const { at } = folder({
      'env=prod/out/day=2026-03-04/shop=007/a.csv': 'id\n1\n',
      'env=prod/out/day=2026-03-04/shop=a%2Fb%3D/a.jsonl': '{"id":2,"day":4}\n',
      'env=prod/out/day=__HIVE_DEFAULT_PARTITION__/shop=5%/__proto__=1/a.jsonl': jsonl(3),
    });
    const rows = [
      { id: '1', day: '2026-03-04', shop: '007' },
      { id: 2, day: 4, shop: 'a/b=' },
      { id: 3, day: null, shop: '5%' },
    ];
    const read = (pattern, options) => all(readFiles(at(`env=prod/out/${pattern}`), options));
    expect(await read('**', { decode: (row) => ({ ...row }) })).toEqual(rows);
    expect(await read('day=2026-03-04/shop=007/*')).toEqual([rows[0]]);
    expect(await read('**/*.csv', { folderFields: false, fileField: 'from' })).toEqual([
      { id: '1', from: at('env=prod/out/day=2026-03-04/shop=007/a.csv') },
    ]);
  });

  it("can be among a Parquet reader's columns", async () => {
    const { at } = folder({ 'day=1/shop=2/_SUCCESS': '' });
    await send([[{ a: 'x', b: 'y' }]], toParquet(at('day=1/shop=2/a.parquet')));
    const read = (columns) => all(readFiles(at('**'), { ...atOnce, columns }));
    expect(await read(['a', 'day'])).toEqual([{ a: 'x', day: '1' }]);
    await expect(read(['c'])).rejects.toThrow("there is no column 'c'");
  });
});
