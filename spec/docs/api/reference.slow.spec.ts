// The pages in docs/api/ are these snapshots, so no change to the public API goes unseen.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import ts from 'typescript';
import { beforeAll, expect, test } from 'vitest';
import { tempDir } from '../../support/temp-dir.js';
import { filesIn, root } from '../manual.js';
import { fileOf, pagesOf } from './pages.js';
import { ENTRIES, Surface } from './surface.js';

const FILES = ['README.md', ...ENTRIES.map(fileOf)];

/** Signatures take only a part of these. */
const TAKEN_APART = ['Assignment', 'AttemptId', 'DELIMITERS', 'RECORD_FIELDS', 'Sorted'];

/** Descriptions of options spell these out, so that no signature has their names. */
const SPELT_OUT = ['BatchSourceOptions', 'Tokens'];

let api: Surface;
let pages;
let exported;

beforeAll(async () => {
  api = new Surface();
  pages = await pagesOf(api);
  exported = api.entries.flatMap(({ exports }) => exports);
}, 300_000);

const namesOf = (symbols) => symbols.map(({ name }) => name);

test.each(FILES)('%s is what the types give', async (name) => {
  const file = join(root, 'docs/api', name);
  await expect(pages[name], 'Stale: run `npm run reference`').toMatchFileSnapshot(file);
});

test('no page outlives its entry', () => {
  expect(filesIn('docs/api', /./).filter((path) => !FILES.includes(basename(path)))).toEqual([]);
});

test('nothing public is `any`', () => {
  const unexported = api.entries.flatMap((entry) => api.unexportedIn(entry));
  const symbols = [...exported.map(({ symbol }) => symbol), ...unexported];
  expect(symbols.flatMap((symbol) => api.anyIn(symbol))).toEqual([]);
});

test("a type that a signature names is exported, unless it is one file's shorthand", () => {
  const isShared = ({ declarations }) =>
    ts.getCombinedModifierFlags(declarations[0]) & ts.ModifierFlags.Export;
  const missing = api.entries.flatMap((entry) => api.unexportedIn(entry)).filter(isShared);
  expect(namesOf(missing).filter((name) => !TAKEN_APART.includes(name))).toEqual([]);
});

test('a type is exported only if a function or a class leads to it', () => {
  const symbols = exported.map(({ symbol }) => symbol);
  const reached = new Set(symbols.filter((symbol) => api.kindOf(symbol) !== 'type'));
  for (const symbol of reached) {
    for (const one of api.declarationsOf(symbol)) api.namedBy(one).forEach((to) => reached.add(to));
  }
  expect(namesOf(symbols.filter((symbol) => !reached.has(symbol)))).toEqual(SPELT_OUT);
});

test('every name has a comment, and for options every member has', () => {
  const uncommented = exported.flatMap(({ name, symbol, comment }) => {
    if (!name.endsWith('Options')) return comment ? [] : name;
    const [declaration] = api.declarationsOf(symbol);
    const members = api.hasMembers(declaration) ? api.shapeOf(declaration).members : [];
    return members.filter((one) => !api.commentOf(one)).map((one) => `${name}.${one.name.text}`);
  });
  expect(uncommented).toEqual([]);
});

test('the checks see a hidden `any`, an unexported type and an inherited member', () => {
  const file = join(tempDir(), 'entry.ts');
  writeFileSync(
    file,
    `type Parsed = ReturnType<typeof JSON.parse>;
    interface Base { inherited: any[] }
    export interface Options extends Base { parsed: Parsed }
    export function make(options: Options, inferred = JSON.parse('1')): void { let inner: any; }`,
  );
  const planted = new Surface([{ specifier: 'planted', file }]);
  const [entry] = planted.entries;
  expect(namesOf(planted.unexportedIn(entry))).toEqual(['Parsed']);
  expect(entry.exports.flatMap(({ symbol }) => planted.anyIn(symbol))).toEqual([
    "make: inferred = JSON.parse('1')",
    'Options: parsed: Parsed',
    'Options: Parsed',
    'Options: any',
  ]);
});
