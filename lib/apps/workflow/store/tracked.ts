import { sql } from 'kysely';
import { isAmong, type Sql, type StoreSession } from './session.js';
import type { ColumnOf, StoreTable } from './table.js';

/** The rows of a table that a transaction has seen, one object for each. `save` writes the changes. */
export class Tracked<Row extends { readonly id: string | number }> {
  /** Whether `save` has written anything. */
  hasWritten = false;
  readonly #session: StoreSession;
  readonly #table: StoreTable<Row>;
  readonly #known = new Map<Row['id'], Row>();
  readonly #recalled: Map<Row['id'], Row>;
  readonly #added = new Set<Row>();
  /** Each row's changed columns, as bits. */
  readonly #changed = new Map<Row, number>();
  readonly #removed = new Set<Row['id']>();

  /** The rows of `earlier` need not be read again. Give it only if nothing was written since. */
  constructor(session: StoreSession, table: StoreTable<Row>, earlier?: Tracked<Row>) {
    this.#session = session;
    this.#table = table;
    this.#recalled = earlier ? earlier.#known : new Map<Row['id'], Row>();
  }

  /** The stored rows that pass `test`, as this transaction has changed them. */
  async where(test: Sql): Promise<Row[]> {
    const rows = await this.#table.selectSmall(this.#session, sql`where ${test}`);
    const kept = rows.filter(({ id }) => !this.#removed.has(id));
    for (const row of kept) if (!this.#known.has(row.id)) this.#known.set(row.id, row);
    return kept.map(({ id }) => this.get(id));
  }

  /** The rows that the earlier transaction saw. The table may have more. */
  recalled(): Row[] {
    return Array.from(this.#recalled.keys(), (id) => this.get(id));
  }

  async load(ids: readonly Row['id'][]): Promise<void> {
    const unknown = [...new Set(ids)].filter((id) => !this.find(id));
    if (unknown.length > 0) await this.where(isAmong(this.#session, 'id', unknown));
  }

  find(id: Row['id']): Row | undefined {
    const known = this.#known.get(id);
    if (known) return known;
    const recalled = this.#recalled.get(id);
    if (recalled) this.#known.set(id, recalled);
    return recalled;
  }

  get(id: Row['id']): Row {
    const row = this.find(id);
    if (!row) throw new Error(`The workflow tables lack row ${id}.`);
    return row;
  }

  add(row: Row): Row {
    this.#known.set(row.id, row);
    this.#added.add(row);
    return row;
  }

  change(row: Row, changes: Partial<Row>): void {
    let bits = 0;
    for (const name in changes) {
      if (row[name] === changes[name]) continue;
      row[name] = changes[name] as Row[typeof name];
      bits |= this.#bitOf(name);
    }
    if (bits === 0 || this.#added.has(row)) return;
    this.#changed.set(row, bits | (this.#changed.get(row) ?? 0));
  }

  remove(row: Row): void {
    this.#known.delete(row.id);
    this.#recalled.delete(row.id);
    this.#changed.delete(row);
    this.#removed.add(row.id);
  }

  async save(): Promise<void> {
    if (this.#added.size + this.#changed.size + this.#removed.size === 0) return;
    this.hasWritten = true;
    await this.#table.insert(this.#session, [...this.#added]);
    // Rows that changed in the same columns mostly have the same new values, which then go once.
    const alike = new Map<number, Row[]>();
    for (const [row, bits] of this.#changed) {
      if (!alike.get(bits)?.push(row)) alike.set(bits, [row]);
    }
    for (const [bits, rows] of alike) {
      const columns = this.#table.columns.filter((name) => bits & this.#bitOf(name));
      await this.#table.update(this.#session, rows, columns);
    }
    await this.#table.remove(this.#session, 'id', [...this.#removed]);
    for (const rows of [this.#added, this.#changed, this.#removed]) rows.clear();
  }

  /** For after a statement that changed rows directly. */
  forget(): void {
    this.#known.clear();
    this.#recalled.clear();
  }

  #bitOf(name: ColumnOf<Row>): number {
    return 1 << this.#table.columns.indexOf(name);
  }
}
