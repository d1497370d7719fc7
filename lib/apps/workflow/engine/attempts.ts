// Takes in what attempts report. Only a job's running attempt has a row, so a repeat finds nothing.
import { sql } from 'kysely';
import { digits } from '../../../base/options.js';
import type { Json } from '../model/json.js';
import { keyOf, type AttemptId, type AttemptReport, type RaisedEvent } from '../model/messages.js';
import { parseJobId, publicJobId } from '../store/ids.js';
import { saveLogs } from '../store/logs.js';
import { isAmong } from '../store/session.js';
import { parts, type AttemptRow, type PartRow } from '../store/tables.js';
import { loadForEnding } from './jobs.js';
import { endJobs, finalFailure, type FullOutcome } from './outcomes.js';
import { KUBERNETES } from './settings.js';
import type { UnitOfWork } from './unit-of-work.js';

/** An attempt's events take effect together, so they must fit in memory together. */
const MOST_EVENT_BYTES = 250_000_000;

const REPLACE = sql`on conflict (attempt_id, first_event, event_count)
  do update set id = excluded.id, bytes = excluded.bytes, events = excluded.events`;

export const idOf = ({ instanceId, jobId, attempt }: AttemptRow): AttemptId => ({
  jobId: publicJobId(instanceId, jobId),
  attempt,
});

export async function takeAttemptReports(
  unit: UnitOfWork,
  all: readonly AttemptReport[],
): Promise<void> {
  await saveLogs(unit.session, all);
  // Logging is no progress: a job that logs as it goes round in circles must count as stuck.
  const reports = all.filter(({ log, events, outcome }) => !log || outcome || events.length > 0);
  if (reports.length === 0) return;
  const rowOf = await loadAttempts(unit, reports);
  const outcomes = new Map<AttemptRow, FullOutcome>();
  const pieces = new Map<string, PartRow>();
  const inPieces = new Set<AttemptRow>();

  for (const report of reports) {
    const row = rowOf(report);
    if (!row || outcomes.has(row)) continue;
    const full = fullOutcomeOf(unit, row, report);
    if (full) outcomes.set(row, full);
    else if (!row.isStopped) {
      inPieces.add(row);
      const part = keepPart(unit, row, report);
      if (part) pieces.set(`${row.id} ${part.firstEvent} ${part.eventCount}`, part);
    }
  }

  await parts.insert(unit.session, [...pieces.values()], REPLACE);
  await unit.loadInstances([...inPieces].map(({ instanceId }) => instanceId));
  for (const row of inPieces) {
    unit.noteProgress(unit.instanceOf(row));
    const full = outcomes.get(row) ?? (await assemble(unit, row));
    if (full) outcomes.set(row, full);
  }
  await endAttempts(unit, outcomes);
}

/** Gives a way to the rows of those attempts that hold a slot. */
async function loadAttempts(
  unit: UnitOfWork,
  ids: readonly AttemptId[],
): Promise<(id: AttemptId) => AttemptRow | undefined> {
  const byKey = new Map(unit.attempts.recalled().map((row) => [keyOf(idOf(row)), row]));
  const unknown = ids.filter((id) => !byKey.has(keyOf(id)));
  const jobIds = unknown.flatMap(({ jobId }) => parseJobId(jobId)?.id ?? []);
  if (jobIds.length > 0) {
    const rows = await unit.attempts.where(isAmong(unit.session, 'job_id', jobIds));
    for (const row of rows) byKey.set(keyOf(idOf(row)), row);
  }
  return (id) => byKey.get(keyOf(id));
}

/** Frees the attempts' slots, and ends the jobs of those that were not told to stop. */
export async function endAttempts(
  unit: UnitOfWork,
  outcomes: ReadonlyMap<AttemptRow, FullOutcome>,
): Promise<void> {
  const current = [...outcomes].filter(([row]) => !row.isStopped);
  await loadForEnding(
    unit,
    current.map(([row]) => row.jobId),
  );
  await removeAttempts(unit, [...outcomes.keys()]);
  await endJobs(unit, new Map(current.map(([row, end]) => [unit.jobs.get(row.jobId), end])));
}

export async function removeAttempts(unit: UnitOfWork, rows: readonly AttemptRow[]): Promise<void> {
  for (const row of rows) unit.attempts.remove(row);
  unit.hasChangedCluster ||= rows.some(({ worker }) => worker === KUBERNETES);
  const withParts = rows.filter(({ hasParts }) => hasParts).map(({ id }) => id);
  await parts.remove(unit.session, 'attemptId', withParts);
}

/** The attempt's end, if this one report tells it. */
function fullOutcomeOf(
  unit: UnitOfWork,
  row: AttemptRow,
  report: AttemptReport,
): FullOutcome | undefined {
  const { first, events, outcome } = report;
  if (row.isStopped) return outcome && { status: 'stopped' };
  if (outcome && outcome.status !== 'succeeded') return outcome;
  const refusal = refusalOf(unit, report);
  if (refusal !== undefined) return finalFailure(refusal);
  return outcome && first === 0
    ? { status: 'succeeded', result: outcome.result, events }
    : undefined;
}

/** Workers check all this as it happens. A container need not be one of ours. */
function refusalOf(
  unit: UnitOfWork,
  { first, events, outcome }: AttemptReport,
): string | undefined {
  const { maxFanOut, maxPayloadBytes } = unit.settings.limits;
  if (first + events.length > maxFanOut) {
    return `The attempt raised more events than maxFanOut (${digits(maxFanOut)}).`;
  }
  if (events.some(({ type }) => type === 'succeeded' || type === 'failed')) {
    return "An attempt cannot emit 'succeeded' or 'failed'.";
  }
  const payloads = events.map(({ payload }) => payload);
  if (outcome?.status === 'succeeded') payloads.push(outcome.result);
  return payloads.some((payload) => Buffer.byteLength(JSON.stringify(payload)) > maxPayloadBytes)
    ? `A payload is over maxPayloadBytes (${digits(maxPayloadBytes)}).`
    : undefined;
}

function keepPart(unit: UnitOfWork, row: AttemptRow, report: AttemptReport): PartRow | undefined {
  const { first, events, outcome } = report;
  if (outcome?.status === 'succeeded') {
    const result = JSON.stringify(outcome.result);
    unit.attempts.change(row, { eventCount: first + events.length, result });
  }
  if (events.length === 0) return undefined;
  unit.attempts.change(row, { hasParts: 1 });
  const text = JSON.stringify(events.map(({ type, payload }) => [type, payload]));
  const place = { attemptId: row.id, firstEvent: first, eventCount: events.length };
  return { id: unit.nextId(), ...place, bytes: Buffer.byteLength(text), events: text };
}

/** The attempt's success, if it and all its events have come. */
async function assemble(
  { session }: UnitOfWork,
  row: AttemptRow,
): Promise<FullOutcome | undefined> {
  const { id, eventCount, result } = row;
  if (eventCount === null || result === null) return undefined;
  const own = sql`where attempt_id = ${id} and first_event < ${eventCount}`;
  const columns = ['firstEvent', 'eventCount', 'bytes'] as const;
  let [covered, bytes] = [0, 0];
  for (const part of await parts.select(session, sql`${own} order by first_event`, columns)) {
    if (part.firstEvent > covered) return undefined;
    covered = Math.max(covered, part.firstEvent + part.eventCount);
    bytes += part.bytes;
  }
  if (covered < eventCount) return undefined;
  if (bytes > MOST_EVENT_BYTES) {
    return finalFailure(`The attempt's events are over ${digits(MOST_EVENT_BYTES)} bytes in all.`);
  }

  // A pod that is made again sends its events again, and the later ones count.
  const events = new Array<RaisedEvent>(eventCount);
  for (const part of await parts.select(session, sql`${own} order by id`)) {
    (JSON.parse(part.events) as [string, Json][]).forEach(([type, payload], index) => {
      events[part.firstEvent + index] = { type, payload };
    });
  }
  events.length = eventCount;
  return { status: 'succeeded', result: JSON.parse(result) as Json, events };
}
