/** What passes between a job's steps. */
export type JobRecord = Record<string, unknown>;

/** Stands in the place of a record that is bad. */
export class Rejection {
  constructor(readonly error: unknown) {}
}
