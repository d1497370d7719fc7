/** What happened, and in which source or stage. */
export type Happening = { readonly stage: string } & (
  | /** An attempt has failed, and is made again after `delayMs`. */
    {
      readonly type: 'retry';
      readonly error: unknown;
      readonly attempt: number;
      readonly delayMs: number;
    }
    /** All its attempts have failed for two seconds. */
  | { readonly type: 'outage'; readonly error: unknown }
  /** An attempt has worked, after an outage. */
  | { readonly type: 'recovery'; readonly afterMs: number }
  /** A record was given up on, and is skipped or goes to `onError`. */
  | {
      readonly type: 'dead-letter';
      readonly error: unknown;
      readonly value: unknown;
      /** Only in a job: where the record was in the input, or else its `id`. */
      readonly record?: string;
    }
  /** The error that ends the run. */
  | { readonly type: 'failure'; readonly error: unknown }
);

/** What `onEvent` is told. `at` is in milliseconds since 1970. */
export type RunEvent = Happening & { readonly run: string; readonly at: number };
