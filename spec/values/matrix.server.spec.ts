// Every type of every database goes to each sink and back. A value comes back the same, or its record
// is rejected on the way out by the name of its column. docs/values.md is made of what happens here.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { SYSTEMS } from '../support/databases.js';
import { pageWith } from './page.js';
import { startSystem } from './systems.js';
import { copiers, file, FORMATS, recordsOf, table } from './trips.js';

process.env.TZ = 'America/New_York';

const SINKS = [...SYSTEMS, ...Object.keys(FORMATS)];
const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
const systems = {};
/** For each source and sink, the cells that the sink cannot hold. */
const refusals = Object.fromEntries(SYSTEMS.map((name) => [name, {}]));

beforeAll(async () => {
  for (const name of SYSTEMS) systems[name] = await startSystem(name, dir);
  for (const system of Object.values(systems)) await system.create('twin');
});

afterAll(async () => {
  await Promise.all(Object.values(systems).map((system) => system.stop()));
  rmSync(dir, { recursive: true });
});

const label = ({ column, value }) => `${column.type} ${value}`;

/** CSV has one empty cell for both, unless it is given a `nullText`. */
const isEmptyForNull = (via, { value, became }) =>
  via === 'CSV' && value === 'null' && /^(''|)$/.test(became);

async function trip(system, via, way, origin = table(system, 'origin'), prefix = 'from') {
  const twin = table(system, 'twin');
  const copy = copiers[way];
  await system.empty('twin');
  let stop = twin;
  if (via in FORMATS) stop = file(via, dir, `${prefix} ${system.name} by ${way}.${via}`);
  else if (via !== system.name) stop = table(systems[via], `${prefix}_${system.name}`);
  // The library writes into the table that the job made.
  if (way === 'library' && stop !== twin && via in systems)
    await systems[via].empty(`from_${system.name}`);

  const rejected = await copy(origin, stop);
  const rejectedBack = stop === twin ? new Map() : await copy(stop, twin);
  const { changed, ids } = await system.compare('twin');
  const cellOf = (id) => system.cells[id - 1];
  const explained = (all) => [...all].map(([id, message]) => `${label(cellOf(id))}: ${message}`);
  expect({
    changed: changed
      .filter((cell) => !isEmptyForNull(via, cell))
      .map((cell) => `${label(cell)} became ${cell.became}`),
    rejectedBack: explained(rejectedBack),
    unnamed: explained(
      [...rejected].filter(
        ([id, message]) => !new RegExp(`\\b${cellOf(id).column.name}\\b`).test(message),
      ),
    ),
    rejectedByTwin: stop === twin ? explained(rejected) : [],
    count: ids.length + rejected.size + rejectedBack.size,
  }).toEqual({
    changed: [],
    rejectedBack: [],
    unnamed: [],
    rejectedByTwin: [],
    count: system.cells.length,
  });
  return [...rejected.keys()].sort((a, b) => a - b).map(cellOf);
}

describe.each(SYSTEMS)('from %s', (name) => {
  describe.each(SINKS)('to %s and back', (via) => {
    it.each(['jobs', 'library'])('by %s', async (way) => {
      const refused = await trip(systems[name], via, way);
      refusals[name][via] = [...new Set([...(refusals[name][via] ?? []), ...refused])];
    });
  });
});

describe.each(SYSTEMS)('from Parquet, with the types of %s', (name) => {
  const origin = file('Parquet', dir, `origin of ${name}.parquet`);

  it.each(SINKS)('to %s and back', async (via) => {
    await copiers.library(table(systems[name], 'origin'), origin);
    const refused = await trip(systems[name], via, 'jobs', origin, 'parquet');
    expect(refusals[name][via]).toEqual(expect.arrayContaining(refused));
  });
});

it("the manual's tables say what happens", async () => {
  const findings = {};
  for (const [name, system] of Object.entries(systems)) {
    findings[name] = {
      system,
      refusals: refusals[name],
      ...(await recordsOf(table(system, 'origin'))),
    };
  }
  const { path, text } = await pageWith(findings);
  await expect(text, 'Stale: run `npm run values`').toMatchFileSnapshot(path);
});
