// The log leaves out a large (TOAST) value that an update has not changed, so it is read from the table.
// That gives today's value. If it has changed since, or the row is gone, a later change says so.
import { sleep } from '../../../base/clock.js';
import type { Field } from '../client/pg-internals.js';
import type { Cells } from './change.js';
import { literal, quoted, type Link } from './link.js';
import type { Shape } from './shapes.js';
import { onlyOf } from './tables.js';

const POLL_MS = 10;

/** Where a logged column is in the table now, or -1. One that was renamed has kept its place. */
function placeNow(logged: readonly Field[], at: number, now: readonly Field[]): number {
  const [then, there] = [logged[at], now[at]];
  const place = now.findIndex(({ name }) => name === then?.name);
  if (place >= 0 || there?.dataTypeID !== then?.dataTypeID) return place;
  return logged.some(({ name }) => name === there?.name) ? -1 : at;
}

/** Fills in what rows lack. */
export class LargeValues {
  #visible: number | undefined;

  constructor(private readonly link: Link) {}

  /** Gives how much it has read. */
  async fill({ table, fields, keyAt }: Shape, cells: Cells, transaction: number): Promise<number> {
    await this.#untilVisible(transaction);
    const logged = keyAt.map((at) => fields[at]?.name ?? '');
    // A key's column that has been renamed since has kept its place among the others.
    const renamed = table.columns.filter(
      ({ name }) => !logged.includes(name) && table.key.some((one) => one.name === name),
    );
    const nameNow = (name: string): string =>
      table.columns.some((one) => one.name === name) ? name : (renamed.shift()?.name ?? name);
    const key = keyAt.map(
      (at, nth) => `${quoted(nameNow(logged[nth] ?? ''))} = ${literal(cells[at])}`,
    );
    // To name a column that has been dropped since would be an error.
    const found = await this.link.result(
      `select * from ${onlyOf(table)} where ${key.join(' and ')}`,
    );
    let bytes = 0;
    for (const at of fields.keys()) {
      if (cells[at] !== undefined) continue;
      const text = found.rows[0]?.[placeNow(fields, at, found.fields)];
      cells[at] = text;
      bytes += text?.length ?? 0;
    }
    return bytes;
  }

  /** A commit is logged before others see it, and long before if it waits for a standby. */
  async #untilVisible(transaction: number): Promise<void> {
    while (this.#visible !== transaction) {
      const { rows } = await this.link.result('select pg_current_snapshot()');
      // The log has only the lower 32 bits of a transaction's number.
      const [, next = 0, ...running] = (rows[0]?.[0]?.match(/\d+/g) ?? []).map((id) =>
        Number(BigInt.asUintN(32, BigInt(id))),
      );
      if (((transaction - next) | 0) < 0 && !running.includes(transaction))
        this.#visible = transaction;
      else await sleep(POLL_MS);
    }
  }
}
