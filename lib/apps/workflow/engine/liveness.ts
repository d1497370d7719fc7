// Keeps the list of workers, and gives back the jobs of those that no longer have them.
import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import { keyOf, type AliveReport, type TickReport } from '../model/messages.js';
import { outbox, type AttemptRow, type WorkerRow } from '../store/tables.js';
import { endAttempts, idOf } from './attempts.js';
import { hasExited, OWN_HOME } from './home.js';
import type { FullOutcome } from './outcomes.js';
import { KUBERNETES } from './settings.js';
import type { UnitOfWork } from './unit-of-work.js';

/** An order or a report may be on its way, so an attempt is lost only after time and beats. */
const LEAST_UNLISTED_BEATS = 3;

/** How long a dead or gone worker is remembered, in multiples of `deadAfterMs`. */
const REMEMBERED_FOR = 20;

type Unlisted = Record<number, { readonly since: number; readonly beats: number } | undefined>;

const isPresent = ({ state }: WorkerRow): boolean => state === 'alive' || state === 'closing';

export async function takeAlive(unit: UnitOfWork, report: AliveReport): Promise<void> {
  const { worker: id, beat } = report;
  if (id === KUBERNETES) return;
  await unit.workers.load([id]);
  const known = unit.workers.find(id);
  if (known && (known.state === 'gone' || beat <= known.beat)) return;
  if (!known || known.state === 'dead') unit.record('worker.joined', { by: id });

  const state = report.isClosing ? 'closing' : 'alive';
  const offer = JSON.stringify(report.offer);
  const heard = { state, offer, beat, seenAt: unit.now, silence: '{}' } as const;
  const home = id === unit.settings.ownWorker ? OWN_HOME : null;
  const worker = known ?? unit.workers.add({ id, home, unlisted: '{}', ...heard });
  unit.workers.change(worker, heard);
  await compareHeld(unit, worker, report);
}

export async function takeGone(unit: UnitOfWork, id: string): Promise<void> {
  await unit.workers.load([id]);
  const worker = unit.workers.find(id);
  if (!worker || worker.state === 'gone') return;
  unit.record('worker.left', { by: id });
  await dismiss(unit, worker, 'gone', { status: 'stopped' });
  if (worker.home === null) unit.departed.push(id);
}

/** A tick that came through the broker counts against the workers whose beats come that way. */
export async function takeTick(unit: UnitOfWork, tick: TickReport): Promise<void> {
  const { service = '', beatMs = unit.settings.beatMs } = tick;
  for (const worker of await unit.workers.where(sql`home is null`)) {
    await countSilence(unit, worker, service, beatMs);
  }
}

/** A service's own beat counts against the workers whose beats no tick of its own can follow. */
export async function takeOwnBeat(unit: UnitOfWork): Promise<void> {
  const { serviceId, beatMs, ownWorker, hasBroker } = unit.settings;
  for (const worker of await unit.workers.where(hasBroker ? sql`home is not null` : sql`true`)) {
    if (worker.id === ownWorker) continue;
    // Only on a SQLite file is the same host name sure to mean the same machine.
    const isLocal = unit.session.dialect.isLocal && isPresent(worker);
    if (isLocal && worker.home !== null && hasExited(worker.home)) {
      await bury(unit, worker, 'its process has ended');
    } else await countSilence(unit, worker, serviceId, beatMs);
  }
}

async function countSilence(
  unit: UnitOfWork,
  worker: WorkerRow,
  service: string,
  beatMs: number,
): Promise<void> {
  const { deadAfterMs } = unit.settings;
  if (!isPresent(worker)) {
    if (unit.now - worker.seenAt < REMEMBERED_FOR * deadAfterMs) return;
    unit.workers.remove(worker);
    await outbox.remove(unit.session, 'address', [worker.id]);
    if (worker.home === null) unit.departed.push(worker.id);
    return;
  }
  const silence = new Map(Object.entries(JSON.parse(worker.silence) as Record<string, number>));
  // The first tick may come right after the worker's beat, so it counts for nothing.
  const silentMs = (silence.get(service) ?? -beatMs) + beatMs;
  silence.set(service, silentMs);
  unit.workers.change(worker, { silence: JSON.stringify(Object.fromEntries(silence)) });
  if (silentMs < deadAfterMs) return;
  await bury(unit, worker, `it was silent for ${digits(deadAfterMs)} ms`);
}

async function bury(unit: UnitOfWork, worker: WorkerRow, sign: string): Promise<void> {
  const error = `Worker ${worker.id} is dead: ${sign}.`;
  unit.record('worker.died', { detail: error });
  await dismiss(unit, worker, 'dead', { status: 'lost', error });
}

async function dismiss(
  unit: UnitOfWork,
  worker: WorkerRow,
  state: WorkerRow['state'],
  outcome: FullOutcome,
): Promise<void> {
  unit.workers.change(worker, { state, seenAt: unit.now, unlisted: '{}' });
  const held = await attemptsOn(unit, worker);
  await endAttempts(unit, new Map(held.map((row) => [row, outcome])));
}

async function compareHeld(unit: UnitOfWork, worker: WorkerRow, beat: AliveReport): Promise<void> {
  const rows = await attemptsOn(unit, worker);
  const current = new Set(rows.filter((row) => !row.isStopped).map((row) => keyOf(idOf(row))));
  for (const { jobId, attempt } of beat.holding.filter((id) => !current.has(keyOf(id)))) {
    unit.sendOrder(worker, { kind: 'stop', jobId, attempt });
  }

  const listed = new Set(beat.holding.map(keyOf));
  const before = JSON.parse(worker.unlisted) as Unlisted;
  const unlisted: Unlisted = {};
  const lost = new Map<AttemptRow, FullOutcome>();
  for (const row of rows.filter((one) => !listed.has(keyOf(idOf(one))))) {
    const { since = unit.now, beats = 0 } = before[row.id] ?? {};
    if (beats >= LEAST_UNLISTED_BEATS && unit.now - since >= unit.settings.deadAfterMs) {
      lost.set(row, { status: 'lost', error: `Worker ${worker.id} does not have the attempt.` });
    } else unlisted[row.id] = { since, beats: beats + 1 };
  }
  unit.workers.change(worker, { unlisted: JSON.stringify(unlisted) });
  await endAttempts(unit, lost);
}

const attemptsOn = (unit: UnitOfWork, { id }: WorkerRow): Promise<AttemptRow[]> =>
  unit.attempts.where(sql`worker = ${id}`);
