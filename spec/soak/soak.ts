import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres, startRedis } from '../support/servers/index.js';
import { startKafka } from '../support/servers/kafka.js';
import { Audit } from './audit.js';
import { SCHEMAS, withDatabase } from './database.js';
import { openInputs } from './inputs.js';
import { WORKERS } from './records.js';
import { rounds } from './rounds.js';
import { workerProcess } from './worker-process.js';

export interface SoakOptions {
  readonly records: number;
  readonly seed: number;
  /** Leaves out the faults that last for long timeouts. */
  readonly quick: boolean;
  /** How long the brokers wait for a silent worker before they give its records to another. */
  readonly patienceMs: number;
  /** It gives up after this long with no new answer, and counts those that are due as lost. */
  readonly stallMs: number;
  readonly signal: AbortSignal;
  /** Gets each line that a worker logs. */
  readonly log: (line: string) => void;
  readonly onRound: (round: Round) => void;
}

/** `live` and `resident` are the memory of the worker that is never ended. */
export interface Round {
  readonly sent: number;
  readonly rows: number;
  readonly fault: string;
  readonly live: number;
  readonly resident: number;
}

const SERVERS = {
  kafka: () => startKafka(),
  redis: () => startRedis({ durable: true }),
  source: () => startPostgres({ settings: { wal_level: 'logical' } }),
  sink: () => startPostgres(),
};

/** Gives what the audit found, the rounds, and the error if it had to stop early. Leaves nothing running. */
export async function soak({ signal: given, log, onRound, ...options }: SoakOptions) {
  const failure = new AbortController();
  const fail = (error: Error) => failure.abort(error);
  const signal = AbortSignal.any([given, failure.signal]);
  const stopped = once(signal, 'abort').then(() => Promise.reject(signal.reason));
  stopped.catch(() => undefined);

  const [audit, played, servers, workers] = [new Audit(), [] as Round[], {}, []];
  const settings = { ...options, dir: mkdtempSync(join(tmpdir(), 'rx-sluice-soak-')) };
  let watchdog;
  const progress = { dueRound: -1, note: () => watchdog.refresh() };

  async function giveUp() {
    const asking = workers.map(async ({ name, ask }) =>
      log(`${name} ${JSON.stringify(await ask('stats'))}`),
    );
    await Promise.race([Promise.allSettled(asking), once(AbortSignal.timeout(10_000), 'abort')]);
    fail(new Error(`No answer came for ${options.stallMs / 1000} s.`));
  }

  let error;
  try {
    const starting = Object.entries(SERVERS).map(async ([role, start]) => {
      servers[role] = await start();
      if (role in SCHEMAS)
        await withDatabase(servers[role], (client) => client.query(SCHEMAS[role]));
    });
    await Promise.allSettled(starting);
    await Promise.all(starting);
    const inputs = await openInputs(servers, signal);
    for (let index = 0; index < WORKERS; index++) {
      workers.push(await workerProcess(index, servers, settings, { log, fail, signal }));
    }
    watchdog = setTimeout(giveUp, options.stallMs);
    const note = (round: Round) => {
      played.push(round);
      onRound(round);
    };
    const rig = { settings, servers, inputs, workers, audit, progress, signal, onRound: note };
    await Promise.race([rounds(rig), stopped]);
  } catch (thrown) {
    error = signal.aborted ? signal.reason : thrown;
  }

  clearTimeout(watchdog);
  failure.abort();
  for (const { kill, proxy } of workers) await Promise.all([kill(), proxy.stop()]);
  await Promise.all(Object.values(servers).map((server) => server.stop()));
  rmSync(settings.dir, { recursive: true });
  return { found: audit.findings(progress.dueRound), rounds: played, error };
}
