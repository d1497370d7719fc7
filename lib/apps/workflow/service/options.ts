import type { Kysely } from 'kysely';
import { OptionError } from '../../../base/errors.js';
import { warningLog } from '../../../base/log.js';
import {
  checkOptions,
  having,
  milliseconds,
  required,
  text,
  whole,
  type Rule,
  type Rules,
} from '../../../base/options.js';
import { stuckAfterRule } from '../definition/limits.js';
import { LONGEST_AGE_MS } from '../engine/requests.js';
import type { ServiceSettings } from '../engine/settings.js';
import { kubernetesRule, type KubernetesOptions } from '../kubernetes/options.js';
import { DEFAULT_LIMITS, type WorkflowLimits } from '../model/limits.js';
import type { WorkflowBroker } from '../model/messages.js';
import { randomId } from '../store/ids.js';
import { workerRules, type WorkerOptions } from '../worker/options.js';
import { newWorkerId } from '../worker/start-worker.js';
import { alertRules, type AlertOptions } from './alerts.js';

export interface WorkflowServiceOptions<DB = unknown>
  extends WorkerOptions, AlertOptions, Partial<WorkflowLimits> {
  /** A SQLite file, `':memory:'`, or a Kysely instance on SQLite or PostgreSQL, which stays yours. */
  readonly database: string | Kysely<DB>;
  /** Lets workers in other processes join. */
  readonly broker?: WorkflowBroker;
  /** The cluster on which vertices with an `image` run. */
  readonly kubernetes?: KubernetesOptions;
  /** An instance with no event for this long raises an alert. An hour by default. */
  readonly stuckAfterMs?: number;
  /** A worker that is silent for this long is dead, and its jobs run again. 30,000 by default. */
  readonly deadAfterMs?: number;
  /** An instance is pruned once it has been ended for this long. By default, none ever is. */
  readonly retentionMs?: number;
}

const databaseRule: Rule = {
  takes:
    'the path of a SQLite file (no URL), or a Kysely instance on SQLite or PostgreSQL that is not a transaction',
  accepts: (value) =>
    text.accepts(value)
      ? !/^[a-z][a-z\d+]+:\/\//i.test(String(value))
      : (value as { isTransaction?: unknown } | null | undefined)?.isTransaction === false,
  isSecret: true,
};

const brokerRule = having('what natsBroker() or redisBroker() gives', 'toWorkers');

/** Stored, such JSON is escaped once more, and must still fit in a string. */
const MOST_BYTES = 200_000_000;

const rules: Rules<WorkflowServiceOptions> = {
  database: required(databaseRule),
  ...workerRules,
  ...alertRules,
  broker: brokerRule,
  kubernetes: kubernetesRule,
  stuckAfterMs: stuckAfterRule,
  deadAfterMs: milliseconds(),
  retentionMs: whole(1000, LONGEST_AGE_MS),
  maxPayloadBytes: whole(1, MOST_BYTES),
  maxFanOut: whole(1),
  maxJoinBytes: whole(1, MOST_BYTES),
};

export function settingsOf(owner: string, options: WorkflowServiceOptions): ServiceSettings {
  checkOptions(owner, options, rules);
  const { deadAfterMs = 30_000, stuckAfterMs = 3_600_000 } = options;
  const { beatMs = Math.min(2000, Math.ceil(deadAfterMs / 5)) } = options;
  if (deadAfterMs < 2 * beatMs) {
    throw new OptionError(
      `${owner}: deadAfterMs takes at least two beats of ${beatMs} ms, but got ${deadAfterMs}.`,
    );
  }
  const {
    maxPayloadBytes = DEFAULT_LIMITS.maxPayloadBytes,
    maxFanOut = DEFAULT_LIMITS.maxFanOut,
    maxJoinBytes = DEFAULT_LIMITS.maxJoinBytes,
  } = options;
  const hasWorker = options.actors !== undefined || options.jobsDir !== undefined;
  return {
    serviceId: randomId(),
    limits: Object.freeze({ maxPayloadBytes, maxFanOut, maxJoinBytes }),
    beatMs,
    deadAfterMs,
    stuckAfterMs,
    ownWorker: hasWorker ? newWorkerId() : undefined,
    hasBroker: options.broker !== undefined,
    hasKubernetes: options.kubernetes !== undefined,
    log: options.log ?? warningLog,
  };
}
