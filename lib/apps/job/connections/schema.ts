import * as z from 'zod';
import { httpConnectionSchema } from './http.js';
import { natsConnectionSchema } from './nats.js';
import { redisConnectionSchemas } from './redis.js';
import { sqlConnectionSchemas } from './sql.js';

/** DataYoga has them. A project may define one, but a job that names it is refused. */
export const UNSUPPORTED_CONNECTION_TYPES = ['cassandra', 'oracle', 'sqlserver', 'db2'] as const;

export const connectionSchema = z.discriminatedUnion('type', [
  httpConnectionSchema,
  natsConnectionSchema,
  ...sqlConnectionSchemas,
  ...redisConnectionSchemas,
  z.looseObject({ type: z.enum(UNSUPPORTED_CONNECTION_TYPES) }).describe('Not supported.'),
]);

/** One connection of a project. The job reference lists the keys of each type. */
export type ConnectionSettings = z.infer<typeof connectionSchema>;
