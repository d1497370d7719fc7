import * as z from 'zod';
import { LONGEST_DELAY_MS } from '../../../base/options.js';
import { schemaOf } from '../../../config/documents/described.js';
import { expressionSchema } from '../../../config/expressions/schema.js';
import { baseUrlRule } from '../../../io/http/url.js';

/** Values by name, each fixed or made from the record. */
export const httpValuesSchema = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean(), z.null(), expressionSchema]),
);

export type HttpValues = z.infer<typeof httpValuesSchema>;

export const secondsSchema = z
  .number()
  .min(0.001)
  .max(Math.floor(LONGEST_DELAY_MS / 1000));

export const httpConnectionSchema = z
  .strictObject({
    type: z.literal('http').describe('The kind of connection.'),
    base_uri: schemaOf(baseUrlRule).describe('The URL that each endpoint is appended to.'),
    headers: httpValuesSchema.default({}).describe('Sent with every request.'),
    query_parameters: httpValuesSchema.default({}).describe("Added to every request's URL."),
    timeout: secondsSchema.default(10).describe('The longest that a request may take, in seconds.'),
  })
  .describe('An HTTP API.');

export type HttpConnection = z.infer<typeof httpConnectionSchema>;
