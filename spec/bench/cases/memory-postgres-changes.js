import { equal } from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { run, sink } from 'rx-sluice';
import { dropPostgresSlot, readPostgresChanges } from 'rx-sluice/postgres';
import { peakMegabytes } from '../measure.js';
import { changesOf, logInserts, rewind, startLogical } from '../postgres-changes.js';

const SIZES = { small: 300_000, large: 3_000_000 };

export const title = 'Peak memory of readPostgresChanges and a sink';
export const unit = 'MB';
export const rounds = 3;

export async function prepare() {
  const { config, stop } = await startLogical();
  for (const [name, rows] of Object.entries(SIZES)) await logInserts(config, name, { rows });
  return { input: config, dispose: stop };
}

const SOURCES = {
  async 'one transaction'(config, name) {
    await rewind(config, name);
    return changesOf(config, name);
  },
  async snapshot(config, name) {
    await dropPostgresSlot(config, 'fresh');
    return readPostgresChanges(config, { slot: 'fresh', tables: [name], follow: false });
  },
};

const peakFor = (kind, name) => async (config) => {
  let seen = 0;
  const source = await SOURCES[kind](config, name);
  await run(source.pipe(sink((changes) => nextTurn((seen += changes.length)))));
  equal(seen, SIZES[name]);
  return peakMegabytes();
};

const label = (kind, name) => `${kind}, ${SIZES[name].toLocaleString('en')}`;

export const contenders = Object.fromEntries(
  Object.keys(SOURCES).flatMap((kind) =>
    Object.keys(SIZES).map((name) => [label(kind, name), peakFor(kind, name)]),
  ),
);

export const ratios = Object.keys(SOURCES).map((kind) => ({
  of: label(kind, 'large'),
  to: label(kind, 'small'),
  atMost: 1.2,
}));
