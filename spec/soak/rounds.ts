import { setTimeout as sleep } from 'node:timers/promises';
import { answers } from './answers.js';
import { collect } from './collect.js';
import { faultOf, faultsOf } from './faults.js';
import { horizonAt, IDS_IN_A_WAVE, recordOf } from './records.js';

const RECORDS_IN_A_ROUND = 250_000;
const RECORDS_AT_ONCE = 20 * IDS_IN_A_WAVE;
const DAY_MS = 86_400_000;
/** Once a snapshot has given this row, it can have no more, even if it is resumed. */
const LAST_ROW = { id: -1, input: 'changes', key: 2 ** 31 - 1, cents: 1, kind: 'good' };

/** Feeds the workers round by round, each with a fault, and audits their answers as they come. */
export async function rounds({
  settings,
  servers,
  inputs,
  workers,
  audit,
  progress,
  signal,
  onRound,
}) {
  const { records, seed, dir } = settings;
  const [survivor, ...victims] = workers;
  let [round, sent] = [0, 0];
  const right = answers((output, row) => audit.expect(output, row, round));

  async function sendUpTo(end: number) {
    while (sent < end) {
      signal.throwIfAborted();
      const length = Math.min(RECORDS_AT_ONCE, end - sent);
      const some = Array.from({ length }, () => recordOf(seed, sent++));
      for (const record of some) right.add(record);
      right.closeUpTo(horizonAt(sent));
      await inputs.send(some);
      progress.note();
    }
  }

  async function until(isSo: () => Promise<boolean>) {
    while (!(await isSo())) await sleep(200, undefined, { signal });
  }

  async function look() {
    const before = audit.rowCount;
    await collect(servers.sink, dir, (output, row) => audit.see(output, row));
    if (audit.hasFaults) throw new Error('An answer is wrong.');
    if (audit.rowCount > before) progress.note();
    return audit.rowCount > before;
  }

  async function untilDone(upTo: number, outputs?: string[]) {
    progress.dueRound = upTo;
    await until(async () => {
      await look();
      return audit.hasAllOf(upTo, outputs);
    });
  }

  // The first wave is there before the workers, so its changes come as a snapshot.
  await sendUpTo(IDS_IN_A_WAVE);
  right.add(LAST_ROW);
  await inputs.send([LAST_ROW]);
  await Promise.all(workers.map((worker) => worker.start()));
  await untilDone(0, ['totals', 'clicks', 'tasks', 'history', 'letters']);

  const waves = records / IDS_IN_A_WAVE - 1;
  const count = Math.max(faultsOf(settings).length, Math.round(records / RECORDS_IN_A_ROUND));
  for (round = 1; round <= count; round++) {
    const end = round < count ? IDS_IN_A_WAVE * (1 + Math.floor((waves * round) / count)) : records;
    const { name, strike } = faultOf(settings, round - 1);
    await strike({
      ...{ servers, workers, until },
      victim: victims[round % victims.length],
      send: () => sendUpTo(end),
      untilAnswered: () => until(async () => (await look()) || audit.hasAllOf(round, ['totals'])),
      untilDone: (outputs) => untilDone(round, outputs),
    });
    // The last windows of a round are closed by the records of the next.
    await untilDone(round - 1);
    onRound({ sent, fault: name, rows: audit.rowCount, ...(await survivor.ask('memory')) });
  }

  right.closeUpTo(Infinity);
  await inputs.end(horizonAt(records) + DAY_MS);
  await untilDone(Infinity);
  await Promise.all(workers.map((worker) => worker.drain()));
  await look();
}
