import { describe, expect, it } from 'vitest';
import { tempFile } from '../../support/temp-dir.js';
import { parse, recordsOf } from './read.js';

const prices = [
  { item: 'tea', price: '1,50' },
  { item: 'green coffee', price: '12,30' },
];
const tables = {
  ',': 'item,price\ntea,"1,50"\ngreen coffee,"12,30"\n',
  ';': 'item;price\ntea;1,50\ngreen coffee;12,30\n',
  '\t': 'item\tprice\ntea\t1,50\ngreen coffee\t12,30\n',
};

describe.each(Object.entries(tables))('a table with %j reads as the clean file', (mark, table) => {
  it.each([
    'Prices\n',
    'Prices\r\n\r\n',
    'Prices, May 2024\n\n',
    'Prices, net, in EUR\n\n',
    '"Prices, May"_\n_\n',
    'Prices_\nMay_\n_\n',
    'All prices\nAs of 1.5.2024, 12:00\n\n\n',
    'sep=_\n',
    '# Exported: 2024-05-01\n',
    '\uFEFF"sep=_"\r\nAll prices\nMay\n',
    `${'A note\n'.repeat(12)}\n`,
  ])('under %j', async (title) => {
    const content = title.replaceAll('_', mark) + table;
    expect(await parse(content)).toEqual(prices);
    expect(await parse(content, { delimiter: mark })).toEqual(prices);
    expect(await recordsOf(tempFile('a.csv', content))).toEqual(prices);
  });
});

describe('readCsv', () => {
  it('passes over pairs of names and values at the top of a file', async () => {
    const content = 'Account;12\nFrom;1.5.2024\n\nday;text;sum\n2.5.2024;rent;-1,50\n';
    expect(await recordsOf(tempFile('a.csv', content))).toEqual([
      { day: '2.5.2024', text: 'rent', sum: '-1,50' },
    ]);
  });

  it.each(['# From: HR\n# By: Al\n', '#TYPE System.Object\n', '```csv\n', 'sep= ,\n'])(
    'passes over %j above a table of words',
    async (top) => {
      expect(await parse(`${top}name,city\nAl,Rome\n`)).toEqual([{ name: 'Al', city: 'Rome' }]);
    },
  );

  it.each(['\x1a', '```\n'])('makes no record of the end mark %j', async (end) => {
    expect(await parse(`a,b\n1,2\n${end}`, { padShortRows: true })).toEqual([{ a: '1', b: '2' }]);
  });

  it.each([
    'land,2024\nDE,n/a\nFR,3\n',
    'land,2024\nDE,\nFR,3\n',
    'price\n\nNULL\n3\n',
    'name\n\nAl\nBo\n',
  ])('takes no first record of %j for a header', async (content) =>
    expect(await parse(content)).toHaveLength(2),
  );

  it('counts sep= among skipLines, and in the lines of errors', async () => {
    expect(await parse(`sep=;\n${tables[';']}`, { skipLines: 1 })).toEqual(prices);
    await expect(parse('sep=:\na:b\n1:2\n3\n')).rejects.toThrow('line 4: this row has 1 cell');
  });

  it('takes no header for a title because of the rows under it', async () => {
    expect(await parse('id,tags\n1,a\n2,b;c;d\n3,e;f;5\n')).toHaveLength(3);
    expect(await parse('a,b\n\n1,2\n\n3,4\n')).toHaveLength(2);
  });

  it.each([
    [
      'Exported;1.5.2024\nitem;price\ntea;1,5\n',
      [{ item: 'tea', price: '1,5' }],
      [
        { Exported: 'item', '1.5.2024': 'price' },
        { Exported: 'tea', '1.5.2024': '1,5' },
      ],
    ],
    ['Our staff\n\nname\nAl\n', [{ name: 'Al' }], [{ 'Our staff': 'name' }, { 'Our staff': 'Al' }]],
    ['# HR\nname\nAl\n', [{ name: 'Al' }], [{ '# HR': 'name' }, { '# HR': 'Al' }]],
    ['Prices\n\nnet\n1\n', [{ net: '1' }], [{ Prices: 'net' }, { Prices: '1' }]],
    ['tags\na,b\nc,d\n', [{ a: 'c', b: 'd' }], [{ tags: 'a,b' }, { tags: 'c,d' }]],
    [
      'Staff\nname;city\nAl;Rome',
      [{ name: 'Al', city: 'Rome' }],
      [{ Staff: 'name;city' }, { Staff: 'Al;Rome' }],
    ],
    [
      'Shop,Rome\n\na,b\n1,2\n',
      [{ a: '1', b: '2' }],
      [
        { Shop: 'a', Rome: 'b' },
        { Shop: '1', Rome: '2' },
      ],
    ],
  ])('gives a cure that works for each reading of %j', async (content, asTitle, asHeader) => {
    const { message } = await parse(content).catch((error) => error);
    const [, skipLines, delimiter] = /skipLines: (\d+).*delimiter: '(.)'/.exec(message);
    expect(await parse(content, { skipLines: Number(skipLines) })).toEqual(asTitle);
    expect(await parse(content, { delimiter })).toEqual(asHeader);
  });

  it('never makes a header of decimal commas', async () => {
    const content = 'price\n1,50\n2,30\n';
    await expect(parse(content)).rejects.toThrow(/skipLines: 1 and columns.*delimiter: ';'/);
    expect(await parse(content, { delimiter: ';' })).toEqual([
      { price: '1,50' },
      { price: '2,30' },
    ]);
  });
});
