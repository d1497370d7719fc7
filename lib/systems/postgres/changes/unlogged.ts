// What changes a table's rows with no trace in the log. Only the catalog shows it, and only afterwards.
import { optionName } from '../../../base/description.js';
import { quoted, type Link } from './link.js';
import type { ChangeSettings } from './options.js';
import { comparePartitions, lossOf, type Partitions } from './partitions.js';
import { compareLayouts, type Layouts } from './rewrites.js';
import type { Table } from './tables.js';

const FINISHED = 'All earlier changes are finished.';

/** Keeps what it last knew for as long as it refuses the difference, so that the next run refuses too. */
export class UnloggedChanges {
  constructor(
    private readonly tables: readonly Table[],
    private readonly settings: ChangeSettings,
    public known: { readonly partitions: Partitions; readonly layouts: Layouts },
  ) {}

  /** Gives why the run must fail, if it must. */
  async check(link: Link): Promise<string | undefined> {
    return (await this.#checkPartitions(link)) ?? this.#checkLayouts(link);
  }

  /** The same, for a partition that has changes in the log. It may have come and gone since the last check. */
  async meet(link: Link, table: Table, oid: number): Promise<string | undefined> {
    if (this.known.partitions[table.oid]?.includes(oid)) return undefined;
    return this.#checkPartitions(link, { table, oid });
  }

  async #checkPartitions(
    link: Link,
    met?: { table: Table; oid: number },
  ): Promise<string | undefined> {
    const { known, settings } = this;
    const { partitions, moves } = await comparePartitions(link, this.tables, known.partitions);
    const isGone = met !== undefined && !partitions[met.table.oid]?.includes(met.oid);
    if (isGone) moves.push(lossOf(met.table));
    if (moves.length === 0 || settings.onPartitionChange === 'skip') {
      this.known = { ...known, partitions };
      return undefined;
    }
    if (isGone) {
      const own = [...(known.partitions[met.table.oid] ?? []), met.oid];
      this.known = { ...known, partitions: { ...known.partitions, [met.table.oid]: own } };
    }
    return (
      `PostgreSQL logs no rows for this: ${[...new Set(moves)].join('; ')}. ${FINISHED} ` +
      `Do the same to your copy, and set ${optionName(settings, 'onPartitionChange')} to 'skip'.`
    );
  }

  async #checkLayouts(link: Link): Promise<string | undefined> {
    const { known, settings } = this;
    const { layouts, written } = await compareLayouts(link, this.tables, known.layouts);
    if (written.length === 0 || settings.onAlter === 'skip') {
      this.known = { ...known, layouts };
      return undefined;
    }
    const names = written.map(({ table, column }) => `${table.id}.${quoted(column)}`);
    return (
      `ALTER TABLE has written values of ${names.join(', ')}, which PostgreSQL does not log. ${FINISHED} ` +
      `Give your copy those values, and set ${optionName(settings, 'onAlter')} to 'skip' for one run.`
    );
  }
}
