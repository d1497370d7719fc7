import { messageOf, SluiceError } from '../../../../base/errors.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isList, isRecord, kindOf } from '../../../../config/records/values.js';
import { TYPE_OF_FORMAT, type BodyFormat } from '../../../../io/http/content-type.js';
import { fieldAsJson } from '../../../../io/json/to-json.js';
import { formatUnder } from '../../../../systems/http/body.js';
import type { HttpConnection, HttpValues } from '../../connections/http.js';
import type { BlockContext } from '../../model/context.js';
import { fieldsAsForm } from './encode.js';
import type { WriteOptions } from './options.js';
import { compilePayload, isMeantAsExpression, withoutInternal } from './payload.js';

export interface Body {
  /** `null` for none. */
  readonly content: unknown;
  readonly label: string | undefined;
}

const labelIn = (headers: HttpValues): unknown =>
  Object.entries(headers).findLast(([name]) => name.toLowerCase() === 'content-type')?.[1];

const isNested = (value: unknown): boolean => isRecord(value) || isList(value);

/** A form can repeat a name for a list of plain values, and holds nothing deeper. */
const fitsForm = (value: unknown): boolean =>
  isRecord(value) && !Object.values(value).flat().some(isNested);

function formatFor(label: string): BodyFormat {
  const format = formatUnder(label);
  if (format) return format;
  throw new SluiceError(`The body is JSON or a form, but the Content-Type is ${label}.`);
}

/** Gives a record's body, from the Content-Type that its headers have. */
export async function compileBody(
  { method, format, payload, extra_headers }: WriteOptions,
  connection: HttpConnection,
  context: BlockContext,
): Promise<(record: JobRecord, label: string | undefined) => Body> {
  if (method === 'GET' && payload) {
    context.refuse(['payload'], 'A GET has no body. Use extra_query_parameters.');
  }
  if (!payload && (method === 'GET' || method === 'DELETE')) {
    if (context.purpose === 'dead-letter') {
      context.refuse(['method'], `The letters would be lost, since this ${method} has no body.`);
    }
    return () => ({ content: null, label: undefined });
  }
  const make = payload ? await compilePayload(payload, context, ['payload']) : withoutInternal;
  const isFlat =
    isRecord(payload) &&
    !isMeantAsExpression(payload) &&
    Object.values(payload).every((value) => !isNested(value) || isMeantAsExpression(value));
  const ownLabel = labelIn(extra_headers);

  /** The step's `format` overrides the connection's header, but not its own. */
  function labelFor(given: string | undefined, content: unknown): string {
    if (given === undefined)
      return TYPE_OF_FORMAT[format ?? (isFlat && fitsForm(content) ? 'form' : 'json')];
    if (!format || formatUnder(given) === format) return given;
    if (ownLabel === undefined) return TYPE_OF_FORMAT[format];
    throw new SluiceError(`The format is ${format}, but the Content-Type is ${given}.`);
  }

  const fixed = ownLabel === undefined ? labelIn(connection.headers) : ownLabel;
  try {
    if (typeof fixed === 'string') formatFor(labelFor(fixed, {}));
  } catch (error) {
    context.refuse(ownLabel === undefined ? ['connection'] : ['extra_headers'], messageOf(error));
  }

  return (record, given) => {
    const content = make(record);
    if (content === null) throw new SluiceError('The payload is null.');
    const label = labelFor(given, content);
    if (formatFor(label) !== 'form') {
      // Text and bytes would be sent as they are.
      return { label, content: isNested(content) ? content : fieldAsJson(content, 'payload') };
    }
    if (isRecord(content)) return { label, content: fieldsAsForm(Object.entries(content)) };
    throw new SluiceError(`A form needs an object, but the payload is ${kindOf(content)}.`);
  };
}
