import * as z from 'zod';
import type { Description } from '../../../base/description.js';
import { connectionOptions as amqp } from '../../../systems/amqp/options.js';
import { connectionOptions as kafka } from '../../../systems/kafka/options.js';
import { connectionOptions as mqtt } from '../../../systems/mqtt/options.js';
import { connectionOptions as nats } from '../../../systems/nats/options.js';
import { connectionOptions as redis } from '../../../systems/redis/options.js';
import { connectionOptions as s3 } from '../../../systems/s3/options.js';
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
  described('kafka', kafka).describe(
    'A Kafka cluster. It needs the package `@platformatic/kafka`.',
  ),
  described('mqtt', mqtt).describe('An MQTT broker. It needs the package `mqtt`.'),
  described('amqp', amqp).describe('A RabbitMQ server. It needs the package `amqplib`.'),
  described('s3', s3).describe(
    'S3, or a store like it. It needs the package `@aws-sdk/client-s3`.',
  ),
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
