// Runs the program behind `npm start` against dist/, in a folder of its own.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { sql } from 'kysely';
import { openSqlite } from 'rx-sluice/sql';
import { describe, expect, it, onTestFinished } from 'vitest';
import { frameWhere, post } from './lib/apps/monitor/support.js';
import { tempDir, tempFile } from './support/temp-dir.js';

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

function start(cwd, args = [], userDir = cwd) {
  const command = ['--import', tsx, pathOf('../docs/examples/start.ts'), ...args];
  const env = { ...process.env, INIT_CWD: userDir };
  return spawnSync(process.execPath, command, { cwd, env, encoding: 'utf8', timeout: 50_000 });
}

async function query(path, text) {
  const db = openSqlite(path);
  try {
    return (await sql.raw(text).execute(db)).rows;
  } finally {
    await db.destroy();
  }
}

describe('npm start', () => {
  it('stores each report with the running cost of its airport, and the same again', async () => {
    const reports = readFileSync(pathOf('../node_modules/vega-datasets/data/birdstrikes.csv'));
    const totals = new Map();
    const [, ...lines] = String(reports).trim().split('\n');
    const expected = lines.map((line, index) => {
      const cells = line.split(',');
      totals.set(cells[0], (totals.get(cells[0]) ?? 0) + Number(cells[12]));
      return { id: index + 1, airport: cells[0], running_cost: totals.get(cells[0]) };
    });
    const [[costliest, cost]] = [...totals].sort((a, b) => b[1] - a[1]);
    expect(expected).toHaveLength(10_000);

    const dir = tempDir();
    for (let round = 0; round < 2; round++) {
      const { status, stdout, stderr } = start(dir);
      expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
      expect(stdout).toMatch(/shard +10,000 +10,000 +0 +8\n/);
      expect(stdout).toMatch(new RegExp(`-\n +${costliest} +\\d+ +${cost.toLocaleString('en')}\n`));
      const stored = 'select id, airport, running_cost from strikes order by id';
      expect(await query(join(dir, 'bird-strikes.db'), stored)).toEqual(expected);
    }
  });
});

describe('npm start -- --monitor', () => {
  it('serves a run with a bottleneck, until it is drained', async () => {
    const command = ['--import', tsx, pathOf('../docs/examples/start.ts'), '--monitor'];
    const child = spawn(process.execPath, command, { cwd: tempDir() });
    onTestFinished(() => void child.kill('SIGKILL'));
    const [url] = /http\S+/.exec(await once(child.stdout, 'data'));
    await frameWhere({ url }, ({ runs }) => runs[0].diagnosis.stage === 'geocode');
    const exit = once(child, 'exit');
    await post({ url }, 'drain', { run: 1 });
    expect(await exit).toEqual([0, null]);
  });
});

describe('npm start -- FILE.csv', () => {
  it("loads a file from the user's folder, with any names, and the same again", async () => {
    const header = ',"a ""b""); drop table x; --",Id,id,id_4,__proto__,a.b,2020, ?*';
    const path = tempFile('sqlite_my "list".v2.csv', `${header}\n0,1,007,3,4,5,6,1.10,\n`);
    const dir = tempDir();
    const database = join(dir, 'files.db');
    const table = 'file_sqlite_my_list_v2';
    for (let round = 0; round < 2; round++) {
      const { status, stdout, stderr } = start(dir, ['sqlite_my "list".v2.csv'], dirname(path));
      expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
      expect(stdout).toContain(`Loaded 1 row of 9 columns into table ${table} of files.db.`);
      expect(stdout).toContain('Column "id" is stored as "id_4_4".');
    }
    const columns = await query(database, `select name from pragma_table_info('${table}')`);
    const names = columns.map(({ name }) => name);
    expect(names.join('|')).toBe(
      'column_1|a "b"); drop table x; --|Id|id_4_4|id_4|__proto__|a.b|2020| ?*',
    );
    const cells = names.map((name) => `"${name.replaceAll('"', '""')}"`).join(" || '|' || ");
    expect(await query(database, `select ${cells} as cells from ${table}`)).toEqual([
      { cells: '0|1|007|3|4|5|6|1.10|' },
    ]);
  });

  it('keeps a good table when a later load fails halfway, and takes the cure as a flag', async () => {
    const path = tempFile('orders.csv', 'a,b\n1,2\n');
    const dir = dirname(path);
    const ask = (text) => query(join(dir, 'files.db'), text);
    expect(start(dir, [path]).status).toBe(0);

    writeFileSync(path, `a,b\n${'3,4\n'.repeat(30_000)}5\n`);
    const { status, stderr } = start(dir, [path]);
    expect(status).toBe(1);
    expect(stderr).toMatch(/^.*orders\.csv, line 30002: this row has 1 cell.*padShortRows.*\n$/);
    expect(await ask('select name from sqlite_master')).toEqual([{ name: 'orders' }]);
    expect(await ask('select * from orders')).toEqual([{ a: '1', b: '2' }]);

    expect(start(dir, [path, '--padShortRows', '--skipLines=1', '--columns=x,y']).status).toBe(0);
    expect(await ask('select count(x) as n from orders')).toEqual([{ n: 30_001 }]);
  });

  it.each([
    ['a missing file', () => ['nowhere.csv'], 'nowhere.csv: there is no such file.'],
    ['an empty file', () => [tempFile('a.csv', '')], 'a.csv: there is no header'],
    ['a repeated name', () => [tempFile('a.csv', '"a\nb","a\nb"\n1,2')], 'are both named'],
    ['an unknown flag', () => ['a.csv', '--fast'], 'Usage: npm start -- FILE.csv'],
  ])('gives one line and exit code 1 for %s', (_, args, message) => {
    const { status, stdout, stderr } = start(tempDir(), args());
    expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
    expect(stderr.split('\n')).toEqual([expect.stringContaining(message), '']);
  });
});
