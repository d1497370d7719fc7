// A report that the engine fails on would come again for ever, so its shape is checked on arrival.
import { SluiceError } from '../../../base/errors.js';
import { isObject } from '../../../base/options.js';
import { isLogTail } from '../model/log-tail.js';
import type { Report, WorkerOrder } from '../model/messages.js';
import { wordRule } from './options.js';

type Check = (value: unknown) => boolean;

const isText: Check = (value) => typeof value === 'string';
const isFlag: Check = (value) => typeof value === 'boolean';
const isAmount: Check = (value) => typeof value === 'number' && value >= 0;
const isCount: Check = (value) => Number.isSafeInteger(value) && isAmount(value);
const isPresent: Check = (value) => value !== undefined;

function optional(check: Check): Check {
  return (value) => value === undefined || check(value);
}

function listOf(check: Check): Check {
  return (value) => Array.isArray(value) && value.every(check);
}

/** Other fields are let through, so that a later release can add some. */
function withFields(fields: Readonly<Record<string, Check>>): Check {
  const checks = Object.entries(fields);
  return (value) => isObject(value) && checks.every(([name, check]) => check(value[name]));
}

function taggedBy(tag: string, cases: Readonly<Record<string, Check>>): Check {
  const checks = new Map<unknown, Check>(Object.entries(cases));
  return (value) => isObject(value) && (checks.get(value[tag])?.(value) ?? false);
}

const attemptId = { jobId: isText, attempt: isCount };
const isAmounts = withFields({ milliCpu: isAmount, memoryBytes: isAmount, gpu: isAmount });

const isOutcome = taggedBy('status', {
  succeeded: withFields({ result: isPresent }),
  failed: withFields({ error: isText, stack: optional(isText), isFinal: optional(isFlag) }),
  lost: withFields({ error: isText }),
  stopped: isObject,
});

const isReport = taggedBy('kind', {
  attempt: withFields({
    ...attemptId,
    first: isCount,
    events: listOf(withFields({ type: isText, payload: isPresent })),
    outcome: optional(isOutcome),
    log: optional(isLogTail),
  }),
  alive: withFields({
    worker: wordRule.accepts,
    beat: isCount,
    offer: withFields({
      executors: listOf(isText),
      actors: listOf(isText),
      hasJobFiles: isFlag,
      concurrency: isCount,
      resources: isAmounts,
    }),
    holding: listOf(withFields(attemptId)),
    isClosing: isFlag,
  }),
  gone: withFields({ worker: wordRule.accepts }),
  tick: withFields({ service: optional(isText), beatMs: optional(isAmount) }),
} satisfies Record<Report['kind'], Check>);

const isOrder = taggedBy('kind', {
  run: withFields({
    ...attemptId,
    instanceId: isText,
    executor: isText,
    needs: isAmounts,
    limits: withFields({ maxPayloadBytes: isCount, maxFanOut: isCount }),
    input: isPresent,
  }),
  stop: withFields(attemptId),
} satisfies Record<WorkerOrder['kind'], Check>);

function checked(values: unknown[], check: Check, what: string): unknown[] {
  const at = values.findIndex((value) => !check(value));
  if (at >= 0) throw new SluiceError(`its value ${at + 1} of ${values.length} is not ${what}`);
  return values;
}

export const asReports = (values: unknown[]): Report[] =>
  checked(values, isReport, 'a report') as Report[];

export const asOrders = (values: unknown[]): WorkerOrder[] =>
  checked(values, isOrder, 'an order') as WorkerOrder[];
