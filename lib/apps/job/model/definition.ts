import type { Path } from '../../../config/documents/tree.js';
import type { Block, BlockKind } from './block.js';
import type { JobFacts } from './context.js';
import type { JobOptions, StepOptions } from './step-schema.js';

/** A block where a job uses it. */
export interface BlockUse<Kind extends BlockKind = BlockKind> {
  readonly block: Block<Kind>;
  /** Its `with`, as the block's schema gave it back. */
  readonly options: unknown;
  /** As in `['steps', 2]`. */
  readonly path: Path;
}

export interface StepUse extends BlockUse<'transform' | 'writer'> {
  readonly step: StepOptions;
}

/** A job file that has passed its schema. */
export interface JobDefinition {
  readonly facts: JobFacts;
  readonly options: JobOptions;
  readonly input: BlockUse<'source'>;
  readonly steps: readonly StepUse[];
  readonly deadLetter: BlockUse<'writer'> | undefined;
  /** What `${input:…}` reads, if the job has any. */
  readonly variant: unknown;
  /** A `JobFileError` with the file, line and column of `path`. */
  readonly errorAt: (path: Path, problem: string) => Error;
}
