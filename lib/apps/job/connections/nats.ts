import * as z from 'zod';

const optionalText = (description: string) => z.string().min(1).optional().describe(description);

export const natsConnectionSchema = z
  .strictObject({
    type: z.literal('nats').describe('The kind of connection.'),
    host: z.string().min(1).describe('One server. It tells of the others in its cluster.'),
    port: z.int().min(1).max(65_535).default(4222).describe("The server's port."),
    user: optionalText('Goes with `password`.'),
    password: optionalText('Goes with `user`.'),
    token: optionalText('In place of a user.'),
    credentials: optionalText('The path of a `.creds` file, from the folder of the project.'),
    tls: z.boolean().default(false).describe('Insists on TLS, as `cacert` and `cert` do too.'),
    cacert: optionalText('The path of the certificates to trust.'),
    cert: optionalText("The path of the client's certificate. Goes with `key`."),
    key: optionalText("The path of the client's private key."),
  })
  .describe('A NATS server with JetStream.');

export type NatsSettings = z.infer<typeof natsConnectionSchema>;
