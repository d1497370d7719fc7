import type { CompiledQuery, DatabaseConnection, RawBuilder } from 'kysely';

/** How a system is read. */
export interface ReadDialect {
  readonly portalFor: <Row>(setup: PortalSetup<Row>) => Portal<Row>;
  /** SQL that spells a value as `type:value`, or gives null if that would round it. */
  readonly spell: (value: RawBuilder<unknown>) => RawBuilder<unknown>;
}

/** A system's way to read a result in pages. */
export interface Portal<Row> {
  readonly open: () => Promise<void>;
  /** A page of fewer than `fetchSize` rows is the last. */
  readonly fetch: () => Promise<Row[]>;
  /** Ends the result and restores the session, however far `open` came. */
  readonly close: () => Promise<unknown>;
}

export interface PortalSetup<Row> {
  readonly connection: DatabaseConnection;
  readonly send: <Answer>(sql: string, parameters?: readonly unknown[]) => Promise<Answer[]>;
  /** Fails the fetch that is under way, and all later ones. */
  readonly fail: (error: unknown) => void;
  readonly query: CompiledQuery<Row>;
  readonly fetchSize: number;
  /** The connection is in the user's transaction. */
  readonly isTransaction: boolean;
}
