import type { Column } from '../sql/columns/column.js';

export interface MysqlColumn extends Column {
  /** As `show columns` spells it. */
  readonly type: string;
  readonly isCounted: boolean;
}
