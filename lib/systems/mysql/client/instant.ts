import { validDate } from '../../sql/columns/client-values.js';

/** A value for a `timestamp`, whose text the server would read in the session's zone. */
export class Instant {
  /** Since 1970, with any fraction. */
  constructor(readonly seconds: string) {}

  static of(date: Date): Instant {
    return new Instant((validDate(date).getTime() / 1000).toFixed(3));
  }

  /** mysql2's hook for a class that writes itself. */
  toSqlString(): string {
    return `from_unixtime(${this.seconds})`;
  }

  toString(): string {
    return this.seconds;
  }
}
