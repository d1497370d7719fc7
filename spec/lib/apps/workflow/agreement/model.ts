// What a workflow means, worked out one whole vertex after another, with no waiting and no counters.
import { behaviourOf } from './cases.js';

const CONDITIONS = {
  'flag || input.flag': (payload) => payload.flag === true || payload.input?.flag === true,
  '!flag': (payload) => payload.flag !== true,
};

const ancestorAt = (job, vertex) =>
  !job || job.vertex === vertex ? job : ancestorAt(job.parent, vertex);

const takes = ({ from, on, when, join }, job, { type, payload }) =>
  from === job.vertex &&
  on === type &&
  (when === undefined || CONDITIONS[when](payload)) &&
  (join === undefined || ancestorAt(job, join) !== undefined);

function inFanOutOrder({ place: a }, { place: b }) {
  const index = a.findIndex((step, at) => step !== b[at]);
  return index < 0 ? 0 : a[index] - b[index];
}

/**
 * Every job of the finished instance, in fan-out order for each vertex. A job whose failure nothing
 * would handle `isFatal`: the instance fails there, and the model goes on as after a repair.
 */
export function jobsOf(given, input) {
  const { vertices, triggers } = given.definition;
  const jobs = [];

  function perform(job) {
    const behaviour = behaviourOf(given, job.vertex, job.input);
    const { key, events, result, isDoomed } = behaviour;
    const failure = { type: 'failed', payload: { error: key, input: job.input } };
    if (isDoomed && triggers.some((trigger) => takes(trigger, job, failure))) {
      return { ...job, key, status: 'failed', events: [failure] };
    }
    const raised = [...events, { type: 'succeeded', payload: result }];
    const marks = { isFatal: isDoomed, timesOut: behaviour.hangs && behaviour.stumbles > 0 };
    return { ...job, key, status: 'succeeded', result, events: raised, ...marks };
  }

  const takenBy = (chosen, among) =>
    among.flatMap((parent) =>
      parent.events.flatMap((event, nth) =>
        chosen
          .filter((trigger) => takes(trigger, parent, event))
          .map((trigger) => ({
            parent,
            input: event.payload,
            place: [...parent.place, nth, triggers.indexOf(trigger)],
          })),
      ),
    );

  function joined(gatherers, scopeJob) {
    const descendants = jobs.filter((job) => ancestorAt(job, scopeJob.vertex) === scopeJob);
    const gathered = Object.fromEntries(gatherers.map(({ from }) => [from, []]));
    for (const taken of takenBy(gatherers, descendants)) {
      gathered[taken.parent.vertex].push(taken.input);
    }
    const place = [...scopeJob.place, Number.MAX_SAFE_INTEGER, triggers.indexOf(gatherers[0])];
    return { parent: scopeJob, input: gathered, place, isJoin: true };
  }

  for (const vertex of Object.keys(vertices)) {
    const into = (scope) => triggers.filter(({ to, join }) => to === vertex && join === scope);
    const scopeJobs = jobs.filter((job) => into(job.vertex).length > 0);
    const made = [
      ...(jobs.length === 0 ? [{ input, place: [] }] : takenBy(into(undefined), jobs)),
      ...scopeJobs.map((job) => joined(into(job.vertex), job)),
    ];
    jobs.push(...made.sort(inFanOutOrder).map((job) => perform({ ...job, vertex })));
  }
  return jobs;
}
