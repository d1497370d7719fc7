import * as z from 'zod';

const optionalText = (description: string) => z.string().optional().describe(description);
const seconds = z.number().min(0.001).max(86_400);

const redis = z
  .strictObject({
    type: z.literal('redis').describe('The kind of connection.'),
    host: z.string().min(1).describe("The server's name or address."),
    port: z.int().min(1).max(65_535).default(6379).describe("The server's port."),
    database: z.int().min(0).default(0).describe("The database's number."),
    user: optionalText('Who logs in.'),
    password: optionalText("The user's password."),
    tls: z.boolean().default(false).describe('Uses TLS, as `cacert` and `cert` do too.'),
    cacert: optionalText("The path of the certificates to trust, from the project's folder."),
    cert: optionalText("The path of the client's certificate. Goes with `key`."),
    key: optionalText("The path of the client's private key."),
    key_password: optionalText('Unlocks `key`.'),
    socket_timeout: seconds.default(10).describe('The longest wait for a reply, in seconds.'),
    socket_connect_timeout: seconds.default(2).describe('The longest wait to connect, in seconds.'),
    socket_keepalive: z.boolean().default(true).describe('Sends TCP keep-alive probes.'),
    health_check_interval: z
      .number()
      .optional()
      .describe('It has no effect: a connection that fails is replaced.'),
  })
  .describe('A Redis server, 6.2 or later. It needs the package `ioredis`.');

export const redisConnectionSchemas = [redis] as const;

export type RedisSettings = z.infer<typeof redis>;
