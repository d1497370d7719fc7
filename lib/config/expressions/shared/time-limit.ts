import { createContext, Script } from 'node:vm';
import { steadyTime } from '../../../base/clock.js';
import { MOST_STEPS, spend } from './budget.js';

/** What the budget of one record comes to, for work that cannot count its steps. */
const BUDGET_MS = 5000;

let box: { work?: () => unknown } | undefined;
let script: Script | undefined;

/** Pays for `work` by the time that it takes. */
export function timed<Result>(work: () => Result): Result {
  const began = steadyTime();
  try {
    return work();
  } finally {
    spend(((steadyTime() - began) / BUDGET_MS) * MOST_STEPS);
  }
}

/** Gives `undefined` after `ms`. Only a script's timeout can interrupt a regular expression. */
export function withinTime<Result>(ms: number, work: () => Result): Result | undefined {
  box ??= createContext({});
  script ??= new Script('work()');
  box.work = work;
  try {
    return script.runInContext(box, { timeout: Math.ceil(ms) }) as Result;
  } catch (cause) {
    if ((cause as { code?: string }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw cause;
    return undefined;
  } finally {
    delete box.work;
  }
}
