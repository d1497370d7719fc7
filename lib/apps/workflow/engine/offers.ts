import { digits } from '../../../base/options.js';
import type { Offer } from '../model/messages.js';
import type { Amounts, PlannedVertex } from '../model/plan.js';
import type { WorkerRow } from '../store/tables.js';

export const RESOURCES = ['milliCpu', 'memoryBytes', 'gpu'] as const;

const IN_WORDS: Record<keyof Amounts, (amount: number) => string> = {
  milliCpu: (amount) => `${amount / 1000} cpu`,
  memoryBytes: (amount) => `${digits(amount)} bytes of memory`,
  gpu: (amount) => `${amount} gpu`,
};

export const offerOf = ({ offer }: WorkerRow): Offer => JSON.parse(offer) as Offer;

/** What a worker lacks ever to run the vertex, as the end of a sentence about the worker. */
export function lackOf(offer: Offer, vertex: PlannedVertex): string | undefined {
  const { executor, needs } = vertex;
  const { actor, job } = vertex.definition;
  if (!offer.executors.includes(executor)) return `has no executor '${executor}'`;
  if (actor !== undefined && !offer.actors.includes(actor)) return `has no actor '${actor}'`;
  if (job !== undefined && !offer.hasJobFiles) return `has no jobsDir for the job file '${job}'`;
  const short = RESOURCES.find((name) => needs[name] > offer.resources[name]);
  if (short === undefined) return undefined;
  const [has, needed] = [offer.resources, needs].map((amounts) => IN_WORDS[short](amounts[short]));
  return `has ${has} in all, and a job needs ${needed}`;
}
