import pg from 'pg';
import { OUTPUTS } from './outputs.js';

export const TABLES = Object.keys(OUTPUTS).filter(
  (output) => !OUTPUTS[output].format && output !== 'letters',
);

/** `place` shows the order in which rows were stored. */
function tableOf(output: string) {
  const columns = [...OUTPUTS[output].name, ...OUTPUTS[output].values];
  return `create table ${output} (place bigserial, ${columns.map((one) => `${one} bigint`)});`;
}

export const SCHEMAS = {
  source: 'create table accounts (key integer primary key, id integer, cents integer)',
  sink: `${TABLES.map(tableOf).join('')} alter table tasks add check (cents > 0)`,
};

/** Each use has its own connection, since none outlives a restart. */
export async function withDatabase<T>({ config }, work: (client: pg.Client) => Promise<T>) {
  const client = new pg.Client(config).on('error', () => undefined);
  await client.connect();
  try {
    return await work(client);
  } finally {
    await client.end();
  }
}
