import * as z from 'zod';

const text = z.string().min(1);
const driverArguments = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));
const debug = z.boolean().default(false).describe('Logs each statement, without its values.');

// DataYoga allows other keys here, so its projects may have some.
const server = <Type extends string>(type: Type, port: number, argumentNames: string) =>
  z.looseObject({
    type: z.literal(type).describe('The kind of connection.'),
    host: text.describe("The server's name or address."),
    port: z.int().min(1).max(65_535).default(port).describe("The server's port."),
    database: text.describe("The database's name."),
    user: text.describe('The user name.'),
    password: z.string().optional().describe("The user's password."),
    driver: text.optional().describe("A Python driver's name. It has no effect."),
    connect_args: driverArguments
      .default({})
      .describe(`Takes \`connect_timeout\` (5 seconds), ${argumentNames}. Others are refused.`),
    query_args: driverArguments.default({}).describe('Takes the same as `connect_args`.'),
    debug,
  });

const postgresql = server(
  'postgresql',
  5432,
  '`application_name`, `options`, and for TLS `sslmode`, `sslrootcert`, `sslcert`, `sslkey` and `sslpassword`',
).describe('A PostgreSQL database. It needs the package `pg`.');

const mysql = server(
  'mysql',
  3306,
  '`charset`, and for TLS `ssl_ca`, `ssl_cert`, `ssl_key`, `ssl_key_password`, `ssl_verify_cert`, `ssl_verify_identity` and `ssl_disabled`',
).describe('A MySQL or MariaDB database. It needs the package `mysql2`.');

const sqlite = z
  .strictObject({
    type: z.literal('sqlite').describe('The kind of connection.'),
    database: text.describe(
      'The file, from the data folder. A writer creates it if it is missing.',
    ),
  })
  .describe('A SQLite file.');

export const sqlConnectionSchemas = [postgresql, mysql, sqlite] as const;

export type SqlServerSettings = z.infer<typeof postgresql | typeof mysql>;
