import * as z from 'zod';
import { schemaOf, yamlFields } from '../../../../config/documents/described.js';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { streamSourceOptions } from '../../../../io/connector/options.js';
import { portRule } from '../../../../io/http/options.js';
import { methodRule, receiveOptions } from '../../../../systems/http/options.js';
import { httpValuesSchema, secondsSchema } from '../../connections/http.js';
import { rateLimitSchema } from '../../model/step-schema.js';

export const receiverSchema = z.strictObject({
  port: schemaOf(portRule).default(8080).describe('0 takes any free port.'),
  ...yamlFields(receiveOptions),
});

const fixedValues = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()]))
  .default({})
  .describe("Headers that override the connection's. A null value omits the header.");

const parameter = (what: string) =>
  z.string().min(1).optional().describe(`The query parameter that takes ${what}.`);

export const readSchema = z.strictObject({
  connection: z.string().describe('The name of an `http` connection.'),
  endpoint: z.string().describe('Appended to `base_uri`.'),
  records: z
    .string()
    .optional()
    .describe(
      "JMESPath for a page's records. By default the page, or its one array of `data`, `items`, " +
        '`records`, `results` and `value`.',
    ),
  next: z
    .string()
    .optional()
    .describe("JMESPath for the next page's URL, or with `cursor_parameter` for its cursor."),
  cursor_parameter: parameter('what `next` gives'),
  page_parameter: parameter("a page's number, which rises until a page is empty"),
  first_page: z.int().min(0).default(1).describe('The first number for `page_parameter`.'),
  offset_parameter: parameter('the count of records so far, until a page is empty'),
  extra_headers: fixedValues,
  extra_query_parameters: fixedValues,
  timeout: secondsSchema.optional().describe("In seconds. The connection's by default."),
  rate_limit: rateLimitSchema.optional().describe('Limits requests. Retries count too.'),
  ...yamlFields(streamSourceOptions),
});

const outputField = (what: string) =>
  z.string().min(1).optional().describe(`The path of the field for ${what}.`);

export const writeSchema = z.strictObject({
  connection: z.string().describe('The name of an `http` connection.'),
  endpoint: z
    .union([z.string(), expressionSchema])
    .describe(
      'Appended to `base_uri`. An expression gives only a path, and a blank part rejects the record.',
    ),
  method: schemaOf(methodRule).describe('`GET` takes no payload.'),
  payload: z
    .union([z.record(z.string(), z.unknown()), z.array(z.unknown())])
    .optional()
    .describe(
      'The body: a map or list of values and expressions, at any depth, or one expression. ' +
        'Without it, `POST`, `PUT` and `PATCH` send the record.',
    ),
  format: z
    .enum(['form', 'json'])
    .optional()
    .describe(
      'By default, what a `Content-Type` header says. With none, a flat `payload` is a form, ' +
        'and all else is JSON.',
    ),
  extra_headers: httpValuesSchema
    .default({})
    .describe("Headers that override the connection's. A null value omits the header."),
  extra_query_parameters: httpValuesSchema
    .default({})
    .describe("Headers that override the connection's. A null value omits the header."),
  timeout: secondsSchema.optional().describe("In seconds. The connection's by default."),
  output: z
    .strictObject({
      status_code: outputField('the status'),
      headers: outputField('the headers, with their names in lower case'),
      body: outputField('the body, as text of up to 10 MB'),
    })
    .optional()
    .describe('Where the response goes in the record.'),
});

export type ReadOptions = z.infer<typeof readSchema>;
export type ReceiverOptions = z.infer<typeof receiverSchema>;
export type WriteOptions = z.infer<typeof writeSchema>;
