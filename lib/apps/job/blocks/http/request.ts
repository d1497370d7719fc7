import { messageOf, SluiceError } from '../../../../base/errors.js';
import type { Path } from '../../../../config/documents/tree.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import type { ExpressionSource } from '../../../../config/expressions/schema.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { Entries } from '../../../../systems/http/body.js';
import { checkedHeaders, isUnsafeToRepeat } from '../../../../systems/http/request.js';
import type { HttpConnection, HttpValues } from '../../connections/http.js';
import type { BlockContext } from '../../model/context.js';
import { compileBody } from './body.js';
import { fieldsAsForm, headersOf, pathOf } from './encode.js';
import { keyMaker } from './idempotency.js';
import type { WriteOptions } from './options.js';

export interface RecordRequest {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly body: unknown;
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
  const { endpoint, method } = options;
  if (typeof endpoint === 'string' && /^[^?]*\{[^?]*\}/.test(endpoint)) {
    const example = '{ expression: "concat([\'users/\', id])", language: jmespath }';
    context.refuse(
      ['endpoint'],
      `Braces are not filled in. Write an expression, as in ${example}.`,
    );
  }
  const queryFields = lastOfEach([
    ...fieldsOf(connection.query_parameters),
    ...fieldsOf(options.extra_query_parameters, 'extra_query_parameters'),
  ]);
  const query = await compileFields(queryFields, context);
  const headers = await compileHeaders(options, connection, context);
  const body = await compileBody(options, connection, context);
  const keyOf = isUnsafeToRepeat(method) ? keyMaker(context) : undefined;
  const made =
    isExpression(endpoint) &&
    (await compileExpression(endpoint, context, ['endpoint', 'expression'], 'parts'));
  const hasOwnSlashes = isExpression(endpoint) && endpoint.expression.includes('/');
  const base = connection.base_uri.replace(/\/+$/, '');

  function urlOf(record: JobRecord): URL {
    const path = made ? pathOf(made.one(record), hasOwnSlashes) : (endpoint as string);
    const url = new URL(`${base}/${path.replace(/^\/+/, '')}`);
    const parameters = query(record);
    if (method === 'DELETE') demandAll(parameters, queryFields);
    url.search = [url.search, fieldsAsForm(parameters).toString()].filter(Boolean).join('&');
    return url;
  }

  const isFixed = !made && !queryFields.some(({ value }) => isExpression(value));
  const fixedUrl = isFixed ? urlOf({}) : undefined;
  return {
    fixedUrl,
    of(record) {
      const url = fixedUrl ?? urlOf(record);
      const { 'content-type': given, ...others } = headersOf(headers(record));
      const { content, label } = body(record, given);
      const own = headersOf([
        ['content-type', label],
        ['idempotency-key', keyOf?.(record, url, content)],
      ]);
      return { url, headers: { ...own, ...others }, body: content };
    },
  };
}

/** Without one of its conditions, a DELETE would take more than was meant. */
function demandAll(parameters: Entries, fields: readonly Field[]): void {
  for (const [at, [name, value]] of parameters.entries()) {
    const isBlank = [value].flat().join('').trim() === '';
    if (isBlank && isExpression(fields[at]?.value)) {
      throw new SluiceError(`The query parameter '${name}' of a DELETE is missing, null or blank.`);
    }
  }
}

function compileHeaders(options: WriteOptions, connection: HttpConnection, context: BlockContext) {
  const given = [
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
