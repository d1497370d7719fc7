import type pg from 'pg';
import { branchOf, inputOf, mustBeStored, recordOf, REJECTED_BY } from './records.js';

/** A letter holds a record, or the Redis entry or NATS message that could not be decoded. */
function idIn(letter: string): number {
  const { id, fields, data } = JSON.parse(letter);
  const garbled = fields?.data ?? (data && Buffer.from(data.slice('\\x'.length), 'hex').toString());
  return garbled ? Number(garbled.split(' ')[1]) : id;
}

/** Compares the tables with what one pass over the records, in order, would have left. */
export async function audit(client: pg.Client, { seed, records }) {
  const rowsOf = async (text: string) => (await client.query({ text, rowMode: 'array' })).rows;

  const copies = new Uint16Array(records);
  const ledger = "select string_agg(id::text, ',') from ledger group by id % 64";
  for (const [ids] of await rowsOf(ledger)) for (const id of ids.split(',')) copies[id]++;

  const [[hasLetters]] = await rowsOf("select to_regclass('dead_letters') is not null");
  const letters = hasLetters ? await rowsOf('select value, stage from dead_letters') : [];
  const rejectedBy = new Map(letters.map(([value, stage]) => [idIn(value), stage]));

  const found = { lost: 0, planted: 0, missingLetters: 0, misplaced: 0 };
  const duplicates: Record<string, number> = {};
  const values = new Map<number, number>();
  for (let id = 0; id < records; id++) {
    const record = recordOf(seed, id);
    const { key, cents, kind } = record;
    if (kind in REJECTED_BY) {
      found.planted++;
      if (rejectedBy.get(id) !== REJECTED_BY[kind]) found.missingLetters++;
    } else if (rejectedBy.has(id)) {
      found.misplaced++;
    }
    if (!mustBeStored(record)) {
      if (copies[id] > 0) found.misplaced++;
      continue;
    }
    if (copies[id] === 0) found.lost++;
    else duplicates[inputOf(key)] = (duplicates[inputOf(key)] ?? 0) + copies[id] - 1;
    const byBranch = { plain: cents, worker: -cents, total: (values.get(key) ?? 0) + cents };
    values.set(key, byBranch[branchOf(key)]);
  }

  const stored = new Map(await rowsOf('select key, value from accounts'));
  const keys = new Set([...values.keys(), ...stored.keys()]);
  const wrongKeys = [...keys].filter((key) => stored.get(key) !== values.get(key)).length;
  return { ...found, duplicates, keys: values.size, wrongKeys };
}
