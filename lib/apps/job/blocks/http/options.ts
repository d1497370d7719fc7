import * as z from 'zod';
import { expressionSchema } from '../../../../config/expressions/schema.js';
import { MEGABYTE } from '../../../../io/codecs/record-size.js';
import { httpValuesSchema, secondsSchema } from '../../connections/http.js';
import { batchSizeSchema, flushMsSchema } from '../shared/batch-options.js';

export const receiverSchema = z.strictObject({
  host: z.string().min(1).default('127.0.0.1').describe('`0.0.0.0` lets other machines in.'),
  port: z.int().min(0).max(65_535).default(8080).describe('0 takes any free port.'),
  path: z
    .string()
    .regex(/^\/[!"$->@-~]*$/, "takes a URL's path, such as /events")
    .optional()
    .describe('The one path that takes records. Any, by default.'),
  token: z
    .string()
    .regex(/^[!-~]+$/, 'takes visible ASCII characters, with no space')
    .optional()
    .describe('Senders must give it as `Authorization: Bearer …`.'),
  max_body_bytes: z
    .int()
    .min(1)
    .max(256 * MEGABYTE)
    .default(10 * MEGABYTE)
    .describe('A larger body gets 413.'),
  batch_size: batchSizeSchema,
  flush_ms: flushMsSchema,
});

const outputField = (what: string) =>
  z.string().min(1).optional().describe(`The path of the field for ${what}.`);

export const writeSchema = z.looseObject({
  connection: z.string().describe('The name of an `http` connection.'),
  endpoint: z
    .union([z.string(), expressionSchema])
    .describe('Follows `base_uri`. An expression gives only a path, with no `.` or `..` in it.'),
  method: z
    .enum(['GET', 'PUT', 'POST', 'DELETE', 'PATCH'])
    .describe('`GET` and `DELETE` send no payload.'),
  payload: httpValuesSchema
    .optional()
    .describe("The body's fields. Without it, a form is empty and JSON is the whole record."),
  format: z.enum(['form', 'json']).default('form').describe('How the payload is encoded.'),
  extra_headers: httpValuesSchema
    .default({})
    .describe("They override the connection's. One that is null is left out."),
  extra_query_parameters: httpValuesSchema
    .default({})
    .describe("They override the connection's. One that is null is left out."),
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

export type ReceiverOptions = z.infer<typeof receiverSchema>;
export type WriteOptions = z.infer<typeof writeSchema>;
