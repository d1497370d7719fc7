import * as z from 'zod';
import type { Description } from '../../../base/description.js';
import { connectionOptions as nats } from '../../../systems/nats/options.js';
import { connectionOptions as redis } from '../../../systems/redis/options.js';
import { connectionFields } from './described.js';
import { httpConnectionSchema } from './http.js';
import { sqlConnectionSchemas } from './sql.js';

/** DataYoga has them. A project may define one, but a job that names it is refused. */
export const UNSUPPORTED_CONNECTION_TYPES = ['cassandra', 'oracle', 'sqlserver', 'db2'] as const;

const described = <Type extends string, D extends Description>(type: Type, description: D) =>
  z.strictObject({
    type: z.literal(type).describe('The kind of connection.'),
    ...connectionFields(description),
  });

/** What a job can use, which is less than a connections file may hold. */
export const usableConnectionSchema = z.discriminatedUnion('type', [
  httpConnectionSchema,
  described('nats', nats).describe('A NATS server with JetStream.'),
  ...sqlConnectionSchemas,
  described('redis', redis).describe(
    'A Redis server, 6.2 or later. It needs the package `ioredis`.',
  ),
]);

export const connectionSchema = z.discriminatedUnion('type', [
  ...usableConnectionSchema.options,
  z.looseObject({ type: z.enum(UNSUPPORTED_CONNECTION_TYPES) }).describe('Not supported.'),
]);

/** One connection of a project. The job reference lists the keys of each type. */
export type ConnectionSettings = z.infer<typeof connectionSchema>;
