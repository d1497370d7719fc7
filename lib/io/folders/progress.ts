import { mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import {
  Checkpoint,
  storedBeside,
  UnbrokenRun,
  type CheckpointStore,
} from '../connector/checkpoint.js';
import type { SourceContext } from '../connector/source.js';
import { cannotRead, cannotWrite } from '../locations/file-error.js';
import { publishWhole } from '../locations/location.js';
import { PathLocation } from '../locations/path.js';
import { Finished, type Entry, type Step } from './finished.js';

/** Some records of one file, or none, and what finishing them means. */
export interface FileDelivery {
  readonly records: readonly unknown[];
  readonly endsBatch?: () => boolean;
  readonly positionAfter?: (count?: number) => () => string;
  readonly ack?: () => Promise<void>;
  readonly ackPart?: (indexes: readonly number[]) => unknown;
}

/** A checkpoint in a file, which each save replaces in one step. */
export function checkpointFile(path: string | URL): CheckpointStore & { readonly path: string } {
  const location = new PathLocation(path).absolute();
  const { name } = location;
  return {
    path: name,
    load: () =>
      readFile(name, 'utf8').catch((error: unknown) => {
        if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
        throw cannotRead(name, error);
      }),
    async save(text) {
      try {
        await mkdir(dirname(name), { recursive: true });
        const draft = await location.draft();
        await publishWhole(draft, () => draft.write(Buffer.from(`${text}\n`)));
      } catch (error) {
        throw cannotWrite(name, error);
      }
    },
  };
}

/** What one read has delivered of each file. Its checkpoint and the run's store each follow at their own pace. */
export class Progress {
  readonly #delivered: Finished;
  readonly #committed: Finished | undefined;
  readonly #checkpoint: Checkpoint<readonly [Step, number?]> | undefined;

  private constructor(start: Finished, store: CheckpointStore | undefined, hasPosition: boolean) {
    this.#delivered = start;
    this.#committed = hasPosition ? start.copy() : undefined;
    if (!store) return;
    const saved = start.copy();
    this.#checkpoint = new Checkpoint(async ([step, count]) => {
      await store.save(saved.advanceTo(step, count).text);
    });
  }

  static async open(
    owner: string,
    store: CheckpointStore | undefined,
    positionOf: SourceContext['position'] | undefined,
  ): Promise<Progress> {
    const text = await store?.load();
    const saved = text == null ? undefined : Finished.from(owner, text);
    let start = saved ?? new Finished(undefined);
    if (positionOf) {
      const { read, stored } = await storedBeside(store, start.read, positionOf);
      const other = stored === undefined ? start : Finished.from(owner, stored);
      start = (other.stepNumber >= start.stepNumber ? other : start).copy(read);
    }
    // Also to find out before the first record whether it can be saved.
    if (store && start.text !== saved?.text) await store.save(start.text);
    return new Progress(start, store, positionOf !== undefined);
  }

  get entries(): ReadonlyMap<string, Entry> {
    return this.#delivered.entries;
  }

  deliver(records: readonly unknown[], changes: Step['changes']): FileDelivery {
    const step = this.#delivered.take(changes);
    const committed = this.#committed;
    const positionAfter =
      committed && ((count?: number) => () => committed.advanceTo(step, count).text);
    if (!this.#checkpoint) return { records, positionAfter };
    const { finish, reach } = this.#checkpoint.trackInParts([step]);
    const run = new UnbrokenRun();
    const ackPart = (indexes: readonly number[]) => run.add(indexes) && reach([step, run.length]);
    const ack = (): Promise<void> => {
      // It waits for a save, and need not keep the position of each record that long.
      settle(step);
      return finish();
    };
    return { records, positionAfter, ack, ackPart };
  }
}

/** Apart, so that its closure holds nothing else. */
function settle(step: Step): void {
  const whole = [...step.changes()];
  step.changes = () => whole;
}
