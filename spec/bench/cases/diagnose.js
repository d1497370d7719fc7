import { setTimeout as sleep } from 'node:timers/promises';
import { discard, start } from 'rx-sluice';
import { finished, isRight, planted } from '../../support/planted.js';

const FIRST_SEED = Number(process.env.SEED ?? 5000);
const PIPELINES = 108;
const AT_ONCE = 6;

function spin(ms) {
  for (const until = performance.now() + ms; performance.now() < until;);
}

async function finishedIn(ms, handle) {
  const before = finished(handle);
  await sleep(ms);
  return finished(handle) - before;
}

async function trial(plant) {
  const handle = start(plant.pipeline.pipe(discard()), {
    ...plant.options,
    onEvent: () => undefined,
  });
  await sleep(600);
  const before = await finishedIn(1000, handle);
  const found = handle.diagnose();
  const outcome = { isRight: isRight(found, plant) };
  if (!outcome.isRight)
    console.log(`Seed ${plant.seed}, ${plant.cause} in ${plant.stage}: ${found.advice}`);
  if (found.cause === 'saturated' && found.settings) {
    handle.tune(found.stage, found.settings);
    outcome.hasHelped = (await finishedIn(1000, handle)) > 1.1 * before;
  }
  handle.abort();
  return outcome;
}

// One round of trials gives both figures, so it is run here.
export async function prepare() {
  const plants = Array.from({ length: PIPELINES }, (_, at) => ({
    seed: FIRST_SEED + at,
    ...planted(FIRST_SEED + at, { spin, isReal: true }),
  }));
  const outcomes = [];
  const light = plants.filter(({ cause }) => cause !== 'event-loop');
  for (const plant of plants) if (!light.includes(plant)) outcomes.push(await trial(plant));
  while (light.length > 0)
    outcomes.push(...(await Promise.all(light.splice(0, AT_ONCE).map(trial))));
  return { input: outcomes };
}

export const title = `diagnose() on ${PIPELINES} random pipelines, each with one planted cause`;
export const unit = 'pipelines';
export const rounds = 1;

const counting = (matches) => (outcomes) => outcomes.filter(matches).length;

export const contenders = {
  planted: counting(() => true),
  'stage and cause named': counting((outcome) => outcome.isRight),
  'tuned as advised': counting((outcome) => 'hasHelped' in outcome),
  'over 10% faster': counting((outcome) => outcome.hasHelped),
};

export const ratios = [
  { of: 'stage and cause named', to: 'planted', atLeast: 0.95 },
  { of: 'over 10% faster', to: 'tuned as advised', atLeast: 1 },
];
