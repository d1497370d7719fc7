import { Inlet } from '../../kernel/flow/inlet.js';
import type { Producer } from '../../kernel/flow/producer.js';
import { Flattening } from '../../kernel/stock/flattening.js';
import { chainFrom, type Port } from '../../kernel/stock/port.js';
import type { Commits } from '../../strategies/commits/commits.js';
import type { CommitPart } from '../../strategies/commits/participant.js';

/** Named texts in the run's store. */
export interface SinkMarks {
  /** One that `lastsForRun` is deleted once a run has read all its input. */
  get(name: string, options?: { readonly lastsForRun?: boolean }): Promise<string | undefined>;
  /** For the next commit. Read the mark first, and again after a rollback. */
  set(name: string, text: string | undefined): void;
  /** Stores it at once, as a sink must before it first writes. */
  setNow(name: string, text: string | undefined): Promise<void>;
}

/** How a last sink takes part in its run's commits, so that it holds each record once. */
export interface SinkCommits {
  /** Nothing after the sink does work. */
  readonly isLast: boolean;
  /** The Kysely instance or Redis client of the run's store. */
  readonly client: object;
  /** Texts that are committed with the state, such as the length of a file. */
  readonly marks: SinkMarks;
  /** Gives what to call when the sink closes. It takes part in one more commit or rollback after that. */
  readonly join: (participant: CommitPart) => () => void;
  /** What waits in memory for the next commit has grown. Call it with 0 for work that takes none. */
  readonly grow: (bytes: number) => void;
  readonly cutNow: () => void;
  /** The sink holds its records until the input ends, so no cut can come before. */
  readonly waitForEnd: () => void;
  /** Resolves when all so far is committed or discarded, or at once if that must wait for the sink's own end. */
  readonly settle: () => Promise<void>;
  /** Sends an error down the pipeline, where `retry()` can see it. */
  readonly error: (error: unknown) => void;
}

export function commitsOfSink<T>(
  outlet: Producer<T>,
  onJoin: () => void,
  evenIfNotLast = false,
): SinkCommits | undefined {
  const commits = outlet.member.run.commits as Commits | undefined;
  const ledger = commits?.ledger;
  if (!commits || !ledger) return undefined;
  const isAtEnd = isLast(outlet.port);
  if (!isAtEnd && !evenIfNotLast) return undefined;
  return {
    isLast: isAtEnd,
    client: ledger.backend.client,
    marks: ledger.marks,
    join(participant) {
      if (isAtEnd) onJoin();
      return commits.join(participant);
    },
    grow: ledger.grow.bind(ledger),
    cutNow: commits.cutNow.bind(commits),
    waitForEnd: commits.waitForEnd.bind(commits),
    // An operator such as `concatMap` holds a receipt until what it has subscribed to completes.
    settle: () => (outlet.member.drains ? commits.settleEarly() : Promise.resolve()),
    error: outlet.error.bind(outlet),
  };
}

function isLast(port: Port): boolean {
  const { home } = port;
  if (!port.leadsToWork) return home?.isEnd ?? port.isLoose;
  if (!(home instanceof Inlet) || !home.branch) return false;
  const isWorkedOn = [...chainFrom(port)].some((one) => one instanceof Flattening);
  return !isWorkedOn && [...home.outlets].every((outlet) => isLast(outlet.port));
}
