import type { CompiledQuery, Kysely, OperationNodeSource, QueryExecutorProvider } from 'kysely';
import { checkArgument, having, type Rule } from '../../../base/options.js';

/** A Kysely instance or transaction, whatever its tables. */
export type Database = Kysely<unknown>;

/** A Kysely select, or a raw `sql<Row>` template that holds one. */
export interface SqlQuery<Row> extends OperationNodeSource {
  compile(db: QueryExecutorProvider): CompiledQuery<Row>;
}

const databaseRule = having('a Kysely instance', 'getExecutor');

/** Callers take a looser type, since TypeScript cannot infer a transaction's tables. */
export function checkDatabase<DB = unknown>(owner: string, db: unknown): asserts db is Kysely<DB> {
  checkArgument(owner, 'db', db, databaseRule);
}

export const queryRule: Rule = {
  takes: 'a Kysely select that has not been executed, or a sql`…` template',
  accepts(value) {
    const kind = (value as Partial<SqlQuery<unknown>> | null)?.toOperationNode?.().kind;
    return kind === 'SelectQueryNode' || kind === 'RawNode';
  },
};
