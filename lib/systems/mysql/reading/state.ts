import type { ConnectionOptions } from 'mysql2';
import type { ValueForm } from '../../sql/portal.js';

export interface ReadState {
  readonly form: ValueForm;
  readonly config: ConnectionOptions;
  readonly offset: number | undefined;
  /** The cell before, which the plan selected for this one. */
  exact: string | null;
  /** Says that this field of the row at hand is a JSON string or null. */
  readonly mark: (name: string) => void;
}
