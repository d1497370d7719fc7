import { logRule, type Log } from '../../../base/log.js';
import { isObject, milliseconds, text, type Rule, type Rules } from '../../../base/options.js';
import { slotsRule } from '../../../strategies/handlers/options.js';
import { resourcesRule } from '../definition/amounts.js';
import type { Actors } from '../model/actor.js';
import type { Resources } from '../model/definition.js';

export interface WorkerOptions {
  /** The actors by name, or the path or URL of a module with them. Subprocesses need a module. */
  readonly actors?: Actors | URL | string;
  /** The project whose job files can be vertices: the folder that holds `jobs/`. */
  readonly jobsDir?: string;
  /** The most jobs that run at once. 64 by default. */
  readonly concurrency?: number;
  /** What its running jobs may declare in all. By default, what the machine or container has. */
  readonly resources?: Resources;
  /** How often it tells the services that it is alive. 2,000 by default. */
  readonly beatMs?: number;
  /** How long an actor has to wind up once its signal has fired. 2,000 by default. */
  readonly graceMs?: number;
  /** Gets what jobs log, and is told of outages. By default an outage is a process warning. */
  readonly log?: Log;
}

const actorsRule: Rule = {
  takes: 'an object of functions, or the path or URL of a module',
  accepts: (value) =>
    value instanceof URL ||
    text.accepts(value) ||
    (isObject(value) &&
      !(value instanceof Promise) &&
      Object.values(value).every((actor) => typeof actor === 'function')),
};

export const workerRules: Rules<WorkerOptions> = {
  actors: actorsRule,
  jobsDir: text,
  concurrency: slotsRule,
  resources: resourcesRule,
  beatMs: milliseconds(),
  graceMs: milliseconds(0),
  log: logRule,
};
