/// <reference lib="es2024.string" />
import type { IncomingMessage } from 'node:http';
import { OptionError } from '../../../base/errors.js';
import {
  checkArgument,
  flag,
  group,
  oneOf,
  required,
  text,
  whole,
  type Rule,
} from '../../../base/options.js';
import { demandType, readBody, textOf } from '../../../io/http/read-body.js';
import { Refusal } from '../../../io/http/reply.js';
import { WorkflowError } from '../model/errors.js';
import { failureOf } from '../model/failure.js';
import type { WorkflowLimits } from '../model/limits.js';
import { isLogTail, MOST_LINES, MOST_LOG_BYTES } from '../model/log-tail.js';
import type { AttemptOutcome, AttemptReport, RaisedEvent } from '../model/messages.js';
import { toPayload } from '../model/payload.js';
import { STATUS_OF_CODE } from './protocol.js';
import { parsePayload } from './requests.js';

/** Beside its payloads, a report may hold a log, an error and its stack, all escaped. */
const ENVELOPE_BYTES = 100_000;

/** The path says whose report it is. */
export type ReportBody = Pick<AttemptReport, 'first' | 'events' | 'outcome' | 'log'>;

const anyJson: Rule = required({ takes: 'JSON', accepts: (value) => value !== undefined });

const typeRule: Rule = {
  takes: "text of 1 to 200 characters other than 'succeeded' and 'failed'",
  accepts: (type) =>
    typeof type === 'string' &&
    /^(?!(succeeded|failed)$)[^\0]{1,200}$/.test(type) &&
    type.isWellFormed(),
};

const logRule: Rule = {
  takes: `{ total, lines }, with up to ${MOST_LINES} of { at, level, message } in ${MOST_LOG_BYTES} bytes`,
  accepts: isLogTail,
  isSecret: true,
};

const eventRule = group({ type: required(typeRule), payload: anyJson });
const successRule = group({ status: text, result: anyJson });
// Only the cluster can say that an attempt was lost.
const failureRule = group({
  status: required({ ...oneOf('failed'), takes: "'succeeded' or 'failed'" }),
  error: required(text),
  stack: text,
  isFinal: flag,
});

function check(name: string, value: unknown, rule: Rule): void {
  checkArgument('The report is wrong', name, value, rule);
}

function outcomeOf(outcome: AttemptOutcome, { maxPayloadBytes }: WorkflowLimits): AttemptOutcome {
  if (outcome.status !== 'failed') {
    const { result } = outcome as { result?: unknown };
    return { status: 'succeeded', result: toPayload(result, 'The result', maxPayloadBytes).json };
  }
  const { error: message, stack, isFinal } = outcome;
  return { ...failureOf({ message, stack }), isFinal };
}

function reportOf(body: unknown, limits: WorkflowLimits): ReportBody {
  const { maxFanOut, maxPayloadBytes } = limits;
  const isSuccess = (body as Partial<ReportBody> | null)?.outcome?.status === 'succeeded';
  const fields = {
    first: required(whole(0, Number.MAX_SAFE_INTEGER)),
    events: required({ takes: 'an array', accepts: Array.isArray }),
    outcome: isSuccess ? successRule : failureRule,
    log: logRule,
  };
  check('body', body, group(fields));
  const { first, events, outcome, log } = body as ReportBody;
  if (first + events.length > maxFanOut) {
    throw new Refusal(413, `The attempt raised more events than maxFanOut, which is ${maxFanOut}.`);
  }
  const eventOf = (event: RaisedEvent, at: number): RaisedEvent => {
    check(`body.events.${at}`, event, eventRule);
    const what = `The payload of the event '${event.type}'`;
    return { type: event.type, payload: toPayload(event.payload, what, maxPayloadBytes).json };
  };
  return {
    first,
    events: events.map(eventOf),
    outcome: outcome && outcomeOf(outcome, limits),
    log,
  };
}

/** Reads what a container posts, or throws a `Refusal`. It may not be this package's client. */
export async function readReport(
  request: IncomingMessage,
  limits: WorkflowLimits,
): Promise<ReportBody> {
  demandType(request, 'application/json');
  const maxBytes = limits.maxPayloadBytes + ENVELOPE_BYTES;
  const body = await readBody(request, { maxBytes });
  try {
    return reportOf(parsePayload(textOf(body, request)), limits);
  } catch (error) {
    if (error instanceof OptionError) throw new Refusal(400, error.message);
    if (error instanceof WorkflowError)
      throw new Refusal(STATUS_OF_CODE[error.code], error.message);
    throw error;
  }
}
