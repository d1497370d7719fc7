// Every record follows from the seed and its id, so the right answers need no copy of the input.

export const WORKERS = 3;
export const PARTITIONS = 6;

/** Kafka has two topics, Redis has a stream for each worker and one for all, and PostgreSQL has a table. */
const INPUTS = ['orders', 'payments', 'clicks', 'tasks', 'changes'];

/** So many keys of an input are live at a time. Each gets one record in a wave. */
const LANES = 300;
const WAVES_OF_A_KEY = 10;
const LASTING_LANES = 10;
export const IDS_IN_A_WAVE = LANES * INPUTS.length;

const BEGIN = Date.UTC(2020, 0, 1);
const MS_FOR_AN_ID = 2;
/** A wave takes 3 s. So sessions split, and orders meet no payment, one or several, all by chance. */
export const TIMES = { graceMs: 2000, sizeMs: 10_000, gapMs: 3500, withinMs: 1500 };

/** No record from this id on happens before that time. */
export const horizonAt = (id) => BEGIN + MS_FOR_AN_ID * id - TIMES.graceMs;

/** A number from 0 up to 1 that depends on nothing but its arguments. */
export function chance(...numbers) {
  let hash = 0x811c9dc5;
  for (const number of numbers) {
    hash = Math.imul(hash ^ number, 0x9e3779b1);
    hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca77);
    hash ^= hash >>> 13;
  }
  return (hash >>> 0) / 2 ** 32;
}

/** Most keys come and go, so whatever is kept for each key shows as a leak. A few last the whole run. */
export function recordOf(seed, id) {
  const input = INPUTS[id % INPUTS.length];
  const lane = Math.floor(id / INPUTS.length) % LANES;
  const wave = Math.floor(id / IDS_IN_A_WAVE);
  const age = lane < LASTING_LANES ? 1 : wave + (lane % WAVES_OF_A_KEY);
  const isLast = wave > 0 && age % WAVES_OF_A_KEY === WAVES_OF_A_KEY - 1;
  return {
    id,
    input,
    key: lane + LANES * Math.floor(age / WAVES_OF_A_KEY),
    cents: 1 + Math.floor(9999 * chance(seed, id, 0)),
    at: horizonAt(id) + Math.floor(TIMES.graceMs * chance(seed, id, 1)),
    kind: isLast ? 'last' : kindOf(input, 1000 * chance(seed, id, 2)),
  };
}

function kindOf(input, draw) {
  if (input === 'orders' && draw < 50) return 'void';
  if (input === 'clicks' && draw < 20) return 'repeated';
  if (input !== 'tasks' || draw >= 6) return 'good';
  return draw < 0.5 ? 'refused' : draw < 2 ? 'garbled' : draw < 4 ? 'poison' : 'flaky';
}
