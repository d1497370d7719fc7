/** What has happened to one row. */
export interface PostgresChange<Row = Record<string, unknown>> {
  /** A row of the snapshot is a `create`. A changed key is a `delete` and a `create`. */
  readonly op: 'create' | 'update' | 'delete';
  /** As `tables` spells it, also for a row of one of its partitions. */
  readonly table: string;
  /**
   * The new row. An update leaves out a large value that it has not changed. A delete has the old
   * row's key, or with `REPLICA IDENTITY FULL` all of it.
   */
  readonly row: Row;
  /** The old row, as far as it is logged: for a delete, and with `REPLICA IDENTITY FULL` for an update. */
  readonly before: Row | undefined;
  /** Rises from each change to the next, when compared as text. */
  readonly position: string;
}

/** A row as the server spells it. `undefined` stands for a value that it has not sent. */
export type Cells = (string | null | undefined)[];
