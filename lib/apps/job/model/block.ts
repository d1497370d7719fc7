import type { MonoTypeOperatorFunction, Observable } from 'rxjs';
import type { ZodType } from 'zod';
import { Rejection, type JobRecord } from '../../../config/records/record.js';
import type { SinkOptions } from '../../../io/connector/sink.js';
import type { KeptLetter } from '../../../io/folders/letters.js';
import type { DeadLetter } from '../../../kernel/flow/on-error.js';
import type { RunStore } from '../../../kernel/flow/run-options.js';
import type { BlockContext } from './context.js';

/** What a step makes of a record: one, several, `undefined` to filter it out, or a rejection. */
export type Outcome = JobRecord | readonly JobRecord[] | undefined | Rejection;

/**
 * Gives an outcome for each record, in order, and leaves the records as they were. If it throws,
 * no record is at fault: after the step's `retry`, that fails the job.
 */
export type Transform = (
  records: readonly JobRecord[],
  context: { readonly signal: AbortSignal },
) => readonly Outcome[] | Promise<readonly Outcome[]>;

interface BlockPlan {
  /** Connects and checks what it can. Every block's is awaited before any is used. */
  readonly open?: () => unknown;
}

/** What a source block does in one run. */
export interface SourcePlan extends BlockPlan {
  /**
   * `onError` takes input that is no record, such as a bad row. While `isLosingAll` says yes, every
   * record has been rejected and dropped, so a checkpoint should stay where it is.
   */
  readonly read: (
    options: {
      readonly name: string;
      readonly onError: (letter: DeadLetter<unknown>) => Promise<void>;
    },
    isLosingAll?: () => boolean,
  ) => Observable<JobRecord[]>;
  /** It does not give again what an earlier run has finished. */
  readonly resumes?: boolean;
  /** How much of the input is read, from 0 to 1, if that can be known. */
  readonly progress?: () => number | undefined;
  /** The names that it has taken from its first line, in a format where any line passes for that. */
  readonly header?: () => readonly string[];
  /** For a reader of many files: whether it would find the one that a writer's options name. */
  readonly finds?: (target: {
    readonly file?: string;
    readonly folder?: string;
    readonly connection?: string;
  }) => boolean;
  /** The path of the file in which it remembers what is finished. */
  readonly checkpointFile?: string;
  /** For a replay: the records in a letter of its own, which may have been mended. It throws if that is still bad. */
  readonly recordsIn?: (letter: KeptLetter) => Promise<JobRecord[]>;
}

/** The part of a step that remembers records. A job with such a step has a store. */
export interface StepState {
  /** Takes what the step's `transform` has made of each record. */
  readonly stage: (options: {
    readonly name: string;
    readonly state?: RunStore | undefined;
    readonly onError: (letter: DeadLetter<unknown>) => unknown;
    readonly onLate: (record: JobRecord, time: number) => unknown;
  }) => MonoTypeOperatorFunction<JobRecord>;
  /** The options that its stored state depends on, as JSON. */
  readonly shape: unknown;
  /** It passes over what an earlier run has had, even one that came to its end. */
  readonly outlivesInput?: boolean;
  /** If it needs an input that ends, a sentence on how to change that. */
  readonly waitsForEnd?: string | false;
}

/** What a transform block does in one run. */
export interface TransformPlan extends BlockPlan {
  readonly transform: Transform;
  readonly state?: StepState;
  /** For one that numbers records: the job resumes, and it has already given this many. */
  readonly goOnAfter?: (count: number) => void;
  /** It may take long over each record in turn, so the input's batches are fitted to its pace. */
  readonly goesOneByOne?: boolean;
  /** It waits for another system, so a timeout is an outage and no record's fault. */
  readonly callsOut?: boolean;
  /** There must be only one of it, so it cannot run in threads or processes. */
  readonly isSingle?: boolean;
  /** It changes something outside the job, so a preview passes it by. */
  readonly writes?: boolean;
}

/** A table whose old rows stay until a job has ended with code 0. */
export interface Replacing {
  readonly table: string;
  readonly hasColumn: (name: string) => boolean;
  /** Puts what the run has written in their place. */
  readonly commit: (signal: AbortSignal) => Promise<void>;
  readonly isDone: () => boolean;
}

/** What a writer block does in one run. */
export interface WriterPlan extends BlockPlan {
  /** A sink of the step's own records: those are what it passes on, and gives to `key` and `onError`. */
  readonly write: (options: SinkOptions<JobRecord[]>) => MonoTypeOperatorFunction<JobRecord[]>;
  /** It is given batches of one record, so the step's options count records. */
  readonly writesSingly?: boolean;
  /** There must be only one of it, as for a file, so it cannot run concurrently or in workers. */
  readonly isSingle?: boolean;
  /** If each run replaces what the last one wrote, a sentence on how to change that. */
  readonly overwrites?: string | false;
  /**
   * If a record that came again would spoil what it has written, the words for how to change that.
   * It must then be the last step, and the job gets a store.
   */
  readonly needsEachOnce?: string | false;
  /** A batch is acknowledged only when later ones have come, so nothing may wait for that. */
  readonly acknowledgesLate?: boolean;
  /**
   * Lets such a writer run in lockstep or on a scheduler. Once this is called, it finishes a batch as soon
   * as it has it. The input's acknowledgement waits for the function, which tells when all so far are safe.
   */
  readonly finishEarly?: () => () => Promise<void>;
  readonly replaces?: Replacing;
  /** Its way to keep dead letters. Without one, it writes each as a record. */
  readonly deadLetters?: () => (letter: DeadLetter<unknown>) => Promise<void>;
}

interface PlanByKind {
  readonly source: SourcePlan;
  readonly transform: TransformPlan;
  readonly writer: WriterPlan;
}

/** `'source'`, `'transform'` or `'writer'`. */
export type BlockKind = keyof PlanByKind;

/** What `uses` names in a job file. */
export interface Block<Kind extends BlockKind = BlockKind, Options = unknown> {
  readonly name: string;
  readonly kind: Kind;
  /** A sentence or two for the reference. */
  readonly summary: string;
  /** What `with` takes. Its descriptions and defaults go into the reference and the JSON Schema. */
  readonly options: ZodType<Options>;
  /** Keys that people may write for an option, each with its right name, for the error to give. */
  readonly otherNames?: Readonly<Record<string, string>>;
  /**
   * Makes the block ready for one run, and checks what the schema cannot, with `context.refuse`.
   * `validate` calls it too, so it must not connect, read records or write.
   */
  plan(options: Options, context: BlockContext): PlanByKind[Kind] | Promise<PlanByKind[Kind]>;
}

/** Gives the block back, with the types of its options and its plan inferred. */
export function defineBlock<Kind extends BlockKind, Options>(
  block: Block<Kind, Options>,
): Block<Kind, Options> {
  return block;
}

/** Makes a transform of a function for one record, whose errors reject that record alone. */
export function eachRecord(handle: (record: JobRecord) => Outcome): Transform {
  return (records) =>
    records.map((record) => {
      try {
        return handle(record);
      } catch (error) {
        return new Rejection(error);
      }
    });
}
