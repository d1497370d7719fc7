import { equal } from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryState, shard, start, unbatch } from 'rx-sluice';
import { receiveHttp } from 'rx-sluice/http';
import { openSqlite, sqlState } from 'rx-sluice/sql';
import { secondsFor } from '../measure.js';

export const title = 'The longest wait of 50 senders, who come 50 ms apart, for a keyed count';
export const unit = 'ms';
export const rounds = 3;

async function longestWait(state) {
  let handle;
  const { url } = await new Promise((onListening) => {
    const count = (_, context) => (context.state.value = (context.state.value ?? 0) + 1);
    const source = receiveHttp({ port: 0, onListening });
    handle = start(
      source.pipe(
        unbatch(),
        shard(({ key }) => key, count, { state }),
      ),
    );
  });
  const post = (id) =>
    secondsFor(async () => {
      const headers = { 'content-type': 'application/json', 'idempotency-key': `${id}` };
      const body = JSON.stringify({ key: id % 5 });
      equal((await fetch(url, { method: 'POST', headers, body })).status, 200);
    });
  // The first makes the tables.
  await post(-1);
  const waits = await Promise.all(
    Array.from({ length: 50 }, (_, id) => sleep(50 * id).then(() => post(id))),
  );
  await handle.drain();
  return 1000 * Math.max(...waits);
}

export const contenders = {
  async 'with a store in a SQLite file'() {
    const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
    const db = openSqlite(join(dir, 'state.db'));
    const wait = await longestWait(sqlState(db, 'counts'));
    await db.destroy();
    rmSync(dir, { recursive: true });
    return wait;
  },
  without: () => longestWait(memoryState({ maxKeys: 10 })),
};

export const ratios = [];
