import { messageOf } from '../../../../base/errors.js';
import type { Path } from '../../../../config/documents/tree.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import type { ExpressionSource } from '../../../../config/expressions/schema.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { toJson } from '../../../../io/json/to-json.js';
import { checkedHeaders } from '../../../../systems/http/request.js';
import type { HttpConnection, HttpValues } from '../../connections/http.js';
import type { BlockContext } from '../../model/context.js';
import { withoutMessageId } from '../shared/message-ids.js';
import { formOf, headersOf, pathOf, type Entries } from './encode.js';
import type { WriteOptions } from './options.js';

export interface RecordRequest {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body: string | URLSearchParams | null;
}

export interface Requests {
  readonly of: (record: JobRecord) => RecordRequest;
  /** Set if every record goes to one URL, where a 404 is no record's fault. */
  readonly fixedUrl: URL | undefined;
}

interface Field {
  readonly name: string;
  readonly value: HttpValues[string];
  readonly path: Path;
}

const isExpression = (value: unknown): value is ExpressionSource =>
  typeof value === 'object' && value !== null;

/** Makes each record's request. What the job itself has wrong is refused here. */
export async function compileRequests(
  options: WriteOptions,
  connection: HttpConnection,
  context: BlockContext,
): Promise<Requests> {
  const { endpoint } = options;
  const queryFields = lastOfEach([
    ...fieldsOf(connection.query_parameters),
    ...fieldsOf(options.extra_query_parameters, 'extra_query_parameters'),
  ]);
  const query = await compileFields(queryFields, context);
  const headers = await compileHeaders(options, connection, context);
  const body = await compileBody(options, context);
  const made =
    isExpression(endpoint) &&
    (await compileExpression(endpoint, context, ['endpoint', 'expression']));
  const base = connection.base_uri.replace(/\/+$/, '');

  function urlOf(record: JobRecord): URL {
    const path = made ? pathOf(made.one(record)) : (endpoint as string);
    const url = new URL(`${base}/${path.replace(/^\/+/, '')}`);
    url.search = [url.search, formOf(query(record)).toString()].filter(Boolean).join('&');
    return url;
  }

  const isFixed = !made && !queryFields.some(({ value }) => isExpression(value));
  const fixedUrl = isFixed ? urlOf({}) : undefined;
  return {
    fixedUrl,
    of: (record) => ({
      url: fixedUrl ?? urlOf(record),
      headers: headersOf(headers(record)),
      body: body(record),
    }),
  };
}

function compileHeaders(options: WriteOptions, connection: HttpConnection, context: BlockContext) {
  const given = [
    ...fieldsOf(options.format === 'json' ? { 'content-type': 'application/json' } : {}),
    ...fieldsOf(connection.headers),
    ...fieldsOf(options.extra_headers, 'extra_headers'),
  ];
  const fields = lastOfEach(given.map((field) => ({ ...field, name: field.name.toLowerCase() })));
  for (const { name, value, path } of fields) {
    try {
      checkedHeaders(context.label, headersOf([[name, isExpression(value) ? '' : value]]));
    } catch (error) {
      context.refuse(path, messageOf(error));
    }
  }
  return compileFields(fields, context);
}

async function compileBody(
  { method, format, payload }: WriteOptions,
  context: BlockContext,
): Promise<(record: JobRecord) => RecordRequest['body']> {
  const entries = await compileFields(fieldsOf(payload ?? {}, 'payload'), context);
  if (method === 'GET' || method === 'DELETE') return () => null;
  if (format === 'form') return (record) => (payload ? formOf(entries(record)) : null);
  return (record) =>
    toJson(payload ? Object.fromEntries(entries(record)) : withoutMessageId(record));
}

/** Without `option`, they are the connection's, and errors point to where the step names it. */
const fieldsOf = (values: HttpValues, option?: string): Field[] =>
  Object.entries(values).map(([name, value]) => {
    return { name, value, path: option ? [option, name] : ['connection'] };
  });

const lastOfEach = (fields: Field[]): Field[] => [
  ...new Map(fields.map((field) => [field.name, field])).values(),
];

async function compileFields(
  fields: readonly Field[],
  context: BlockContext,
): Promise<(record: JobRecord) => Entries> {
  const makers: ((record: JobRecord) => Entries[number])[] = [];
  for (const { name, value, path } of fields) {
    const expression = isExpression(value) && (await compileExpression(value, context, path));
    makers.push((record) => [name, expression ? expression.one(record) : value]);
  }
  return (record) => makers.map((make) => make(record));
}
