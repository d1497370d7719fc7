// Reads queries and bodies. The service checks their values, as it does for any other caller.
import type { IncomingMessage } from 'node:http';
import { describe } from '../../../base/options.js';
import { demandType, jsonOf, readBody, textOf } from '../../../io/http/read-body.js';
import { ExactNumber } from '../../../base/exact-number.js';
import { WorkflowError } from '../model/errors.js';
import { DEFAULT_LIMITS } from '../model/limits.js';

/** A body may be indented and escaped, and so be larger than the payload that it holds. */
const BODY_FACTOR = 4;
const JSON_TYPE = 'application/json';

const invalid = (message: string): WorkflowError => new WorkflowError('invalid', message);

function refuseUnknown(what: string, names: Iterable<string>, known: readonly string[]): void {
  const unknown = [...names].find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const others = known.length > 0 ? `There are: ${known.join(', ')}.` : 'This path takes none.';
  throw invalid(`There is no ${what} ${describe(unknown)}. ${others}`);
}

function parameterOf(name: string, text: string): unknown {
  if (name === 'limit' || name === 'timeoutMs') return /^\d+$/.test(text) ? Number(text) : text;
  const isFlag = name === 'newestFirst' || name === 'withoutJobs';
  if (isFlag && /^(true|false)$/.test(text)) return text === 'true';
  return text;
}

export function queryOf(query: URLSearchParams, known: readonly string[]): Record<string, unknown> {
  refuseUnknown('parameter', query.keys(), known);
  const repeated = known.find((name) => query.getAll(name).length > 1);
  if (repeated !== undefined) throw invalid(`The parameter ${repeated} is given twice.`);
  return Object.fromEntries([...query].map(([name, text]) => [name, parameterOf(name, text)]));
}

async function textIn(request: IncomingMessage, payloadBytes = 0): Promise<string> {
  const maxBytes = BODY_FACTOR * Math.max(payloadBytes, DEFAULT_LIMITS.maxPayloadBytes);
  return textOf(await readBody(request, { maxBytes }), request);
}

/** An object, or the text of one. */
export async function definitionIn(request: IncomingMessage): Promise<unknown> {
  const type = demandType(request, JSON_TYPE, 'application/yaml');
  const text = await textIn(request);
  return type === JSON_TYPE ? parsePayload(text) : text;
}

/** The fields of a JSON object. A request with no body has none. */
export async function fieldsIn(
  request: IncomingMessage,
  known: readonly string[],
  payloadBytes?: number,
): Promise<Record<string, unknown>> {
  const text = await textIn(request, payloadBytes);
  // A form with no fields still names its type.
  if (text !== '' || 'content-type' in request.headers) demandType(request, JSON_TYPE);
  const body = text === '' ? {} : parsePayload(text);
  if (typeof body !== 'object' || body === null || Array.isArray(body)) {
    throw invalid(`The body takes a JSON object, but got ${describe(body)}.`);
  }
  refuseUnknown('field', Object.keys(body), known);
  return body as Record<string, unknown>;
}

/** Parses JSON, and refuses an integer that would come back with other digits. */
export const parsePayload = (text: string): unknown => withNumbers(jsonOf(text));

function withNumbers(value: unknown): unknown {
  if (value instanceof ExactNumber) return value.valueOf();
  if (typeof value === 'bigint') {
    const digits = String(value);
    if (String(Number(value)) === digits) return Number(value);
    throw invalid(`The integer ${describe(digits)} would be rounded. Give it as a string.`);
  }
  if (typeof value !== 'object' || value === null) return value;
  const parts = value as Record<string, unknown>;
  for (const key of Object.keys(parts)) parts[key] = withNumbers(parts[key]);
  return parts;
}
