// Keeps the list of workers, and gives back the jobs of those that no longer have them.
import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import type { AliveReport, TickReport } from '../model/messages.js';
import { outbox, type AttemptRow, type WorkerRow } from '../store/tables.js';
import { endAttempts, idOf, keyOf } from './attempts.js';
import type { Ending } from './endings.js';
import { hasExited, OWN_HOME } from './home.js';
import { sendOrder } from './post.js';
import type { Round } from './round.js';
import { KUBERNETES } from './settings.js';

/** An order or a report may be on its way, so an attempt is lost only after time and beats. */
const LEAST_UNLISTED_BEATS = 3;

/** How long a dead or gone worker is remembered, in multiples of `deadAfterMs`. */
const REMEMBERED_FOR = 20;

type Unlisted = Record<number, { readonly since: number; readonly beats: number } | undefined>;

const isPresent = ({ state }: WorkerRow): boolean => state === 'alive' || state === 'closing';

export async function takeAlive(round: Round, report: AliveReport): Promise<void> {
  const { worker: id, beat } = report;
  if (id === KUBERNETES) return;
  await round.workers.load([id]);
  const known = round.workers.find(id);
  if (known && (known.state === 'gone' || beat <= known.beat)) return;
  if (!known || known.state === 'dead') round.record('worker.joined', { by: id });

  const state = report.isClosing ? 'closing' : 'alive';
  const offer = JSON.stringify(report.offer);
  const heard = { state, offer, beat, seenAt: round.now, silence: '{}' } as const;
  const home = id === round.settings.ownWorker ? OWN_HOME : null;
  const worker = known ?? round.workers.add({ id, home, unlisted: '{}', ...heard });
  round.workers.change(worker, heard);
  await compareHoldings(round, worker, report);
}

export async function takeGone(round: Round, id: string): Promise<void> {
  await round.workers.load([id]);
  const worker = round.workers.find(id);
  if (!worker || worker.state === 'gone') return;
  round.record('worker.left', { by: id });
  await dismiss(round, worker, 'gone', { status: 'stopped' });
  if (worker.home === null) round.departed.push(id);
}

/** A tick that came through the broker counts against the workers whose beats come that way. */
export async function takeTick(round: Round, tick: TickReport): Promise<void> {
  const { service = '', beatMs = round.settings.beatMs } = tick;
  for (const worker of await round.workers.where(sql`home is null`)) {
    await countSilence(round, worker, service, beatMs);
  }
}

/** A service's own beat counts against the workers whose beats no tick of its own can follow. */
export async function takeOwnBeat(round: Round): Promise<void> {
  const { serviceId, beatMs, ownWorker, hasBroker } = round.settings;
  for (const worker of await round.workers.where(hasBroker ? sql`home is not null` : sql`true`)) {
    if (worker.id === ownWorker) continue;
    // Only on a SQLite file is the same host name sure to mean the same machine.
    const isLocal = round.session.system === 'sqlite' && isPresent(worker);
    if (isLocal && worker.home !== null && hasExited(worker.home)) {
      await bury(round, worker, 'its process has ended');
    } else await countSilence(round, worker, serviceId, beatMs);
  }
}

async function countSilence(
  round: Round,
  worker: WorkerRow,
  service: string,
  beatMs: number,
): Promise<void> {
  const { deadAfterMs } = round.settings;
  if (!isPresent(worker)) {
    if (round.now - worker.seenAt < REMEMBERED_FOR * deadAfterMs) return;
    round.workers.remove(worker);
    await outbox.remove(round.session, 'address', [worker.id]);
    if (worker.home === null) round.departed.push(worker.id);
    return;
  }
  const silence = new Map(Object.entries(JSON.parse(worker.silence) as Record<string, number>));
  // The first tick may come right after the worker's beat, so it counts for nothing.
  const silentMs = (silence.get(service) ?? -beatMs) + beatMs;
  silence.set(service, silentMs);
  round.workers.change(worker, { silence: JSON.stringify(Object.fromEntries(silence)) });
  if (silentMs < deadAfterMs) return;
  await bury(round, worker, `it was silent for ${digits(deadAfterMs)} ms`);
}

async function bury(round: Round, worker: WorkerRow, sign: string): Promise<void> {
  const error = `Worker ${worker.id} is dead: ${sign}.`;
  round.record('worker.died', { detail: error });
  await dismiss(round, worker, 'dead', { status: 'lost', error });
}

async function dismiss(
  round: Round,
  worker: WorkerRow,
  state: WorkerRow['state'],
  ending: Ending,
): Promise<void> {
  round.workers.change(worker, { state, seenAt: round.now, unlisted: '{}' });
  const held = await attemptsOn(round, worker);
  await endAttempts(round, new Map(held.map((row) => [row, ending])));
}

async function compareHoldings(round: Round, worker: WorkerRow, beat: AliveReport): Promise<void> {
  const rows = await attemptsOn(round, worker);
  const current = new Set(rows.filter((row) => !row.isStopped).map((row) => keyOf(idOf(row))));
  for (const { jobId, attempt } of beat.holding.filter((id) => !current.has(keyOf(id)))) {
    sendOrder(round, worker, { kind: 'stop', jobId, attempt });
  }

  const listed = new Set(beat.holding.map(keyOf));
  const before = JSON.parse(worker.unlisted) as Unlisted;
  const unlisted: Unlisted = {};
  const lost = new Map<AttemptRow, Ending>();
  for (const row of rows.filter((one) => !listed.has(keyOf(idOf(one))))) {
    const { since = round.now, beats = 0 } = before[row.id] ?? {};
    if (beats >= LEAST_UNLISTED_BEATS && round.now - since >= round.settings.deadAfterMs) {
      lost.set(row, { status: 'lost', error: `Worker ${worker.id} does not have the attempt.` });
    } else unlisted[row.id] = { since, beats: beats + 1 };
  }
  round.workers.change(worker, { unlisted: JSON.stringify(unlisted) });
  await endAttempts(round, lost);
}

const attemptsOn = (round: Round, { id }: WorkerRow): Promise<AttemptRow[]> =>
  round.attempts.where(sql`worker = ${id}`);
