/** The most that a service takes of a workflow. */
export interface WorkflowLimits {
  /** An input, an event's payload or a result, as JSON. */
  readonly maxPayloadBytes: number;
  /** The events of one attempt. */
  readonly maxFanOut: number;
  /** The input of a join's job, as JSON. */
  readonly maxJoinBytes: number;
}

export const DEFAULT_LIMITS: WorkflowLimits = {
  // With its envelope, this fits the 1 MiB message that NATS takes by default.
  maxPayloadBytes: 1_000_000,
  maxFanOut: 250_000,
  maxJoinBytes: 100_000_000,
};
