import { expect, test } from 'vitest';
import { mistakesOf, read, START, withOptions } from './read.js';

const job = `${START}  - uses: relational.write\n    with: { connection: db, table: t }\n`;
const server = 'db:\n  type: postgresql\n  host: localhost\n  user: app\n';
const settingsOf = (connections) => read(job, connections).facts.connections.db;

test.each(['', '""', '"${env:UNSET_1,}"'])(
  'a quoted port, and the password %j, are read',
  (empty) => {
    const settings = settingsOf(`${server}  database: a\n  port: "5432"\n  password: ${empty}\n`);
    expect(settings.port).toBe(5432);
    expect(settings.password ?? '').toBe('');
  },
);

test('a name or a password keeps its spelling without quotes', () => {
  const settings = settingsOf(`${server}  database: no\n  port: 1\n  password: 0123\n`);
  expect(settings).toMatchObject({ database: 'no', password: '0123' });
});

test('a file in UTF-16 with a byte order mark is read', () => {
  const bytes = Buffer.from(`\uFEFF${server}  database: Köln\n  port: 1\n`, 'utf16le');
  expect(settingsOf(bytes).database).toBe('Köln');
});

test.each(['\t', '  \t', '\t  '])('the indent %j is blamed on its tab', (indent) => {
  for (const gap of ['', '\n']) {
    const [mistake] = mistakesOf(job, `${server}${gap}${indent}port: 1\n  database: a\n`);
    expect(mistake).toMatch(new RegExp(`^connections:${gap ? 6 : 5}:.*not tabs`));
  }
  expect(mistakesOf(`${withOptions('a: 1')}\n${indent}b: 2\n`)[0]).toContain('not tabs');
});
