import { ok } from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { run, sink } from 'rx-sluice';
import { perSecond, secondsFor } from '../measure.js';
import { changesOf, logInserts, rewind, startLogical } from '../postgres-changes.js';

const ROWS = 1_000_000;

export const title = '1,000,000 inserts of 5 columns from a slot, in transactions of 100';
export const unit = 'changes/s';
export const rounds = 5;

export async function prepare() {
  const { program } = await import('../../support/servers/programs.js');
  const { config, stop } = await startLogical();
  const end = await logInserts(config, 'orders', { rows: ROWS, each: 100 });
  const peer = join(dirname(realpathSync((await program('postgres')).path)), 'pg_recvlogical');
  return { input: { config, end, peer }, dispose: stop };
}

async function withSluice({ config }) {
  await rewind(config, 'orders');
  return perSecond(ROWS, async () => {
    let seen = 0;
    await run(changesOf(config, 'orders').pipe(sink((changes) => void (seen += changes.length))));
    return seen;
  });
}

/** It writes the same messages to a file, and neither parses nor syncs them. */
async function withRecvlogical({ config, end, peer }) {
  await rewind(config, 'orders');
  const file = join(tmpdir(), `rx-sluice-changes-${process.pid}`);
  const args = [
    ...['-h', config.host, '-p', config.port, '-U', config.user, '-d', config.database],
    ...['--slot=orders', '--start', `--endpos=${end}`, '--fsync-interval=0', '-f', file],
    ...['-o', 'proto_version=1', '-o', 'publication_names=orders'],
  ];
  const seconds = await secondsFor(() => once(spawn(peer, args, { stdio: 'inherit' }), 'exit'));
  ok(statSync(file).size > 50 * ROWS);
  rmSync(file);
  return ROWS / seconds;
}

export const contenders = { readPostgresChanges: withSluice, pg_recvlogical: withRecvlogical };

export const ratios = [{ of: 'readPostgresChanges', to: 'pg_recvlogical', atLeast: 0.5 }];
