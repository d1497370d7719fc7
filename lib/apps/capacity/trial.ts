import { takeWhile, type OperatorFunction } from 'rxjs';
import { discard } from '../../../sinks/discard.js';
import { start } from '../../../sinks/run.js';
import { generate } from '../../../sources/generate.js';
import { steadyTime } from '../../base/clock.js';
import { messageOf, SluiceError } from '../../base/errors.js';
import type { Latency } from '../../kernel/meters/stats.js';

/** Slow work gets this many items for each slot, however long they take. */
const FEWEST_TURNS = 4;
/** How far a trial of one slot goes to get past bad records in the sample. */
const PATIENCE = { items: 32, ms: 10_000 };

/** What was measured at one concurrency. */
export interface CapacityPoint {
  readonly concurrency: number;
  /** Records that succeeded in a second. */
  readonly rate: number;
  /** Of one attempt. */
  readonly latencyMs: Latency | undefined;
  /** The share of records that failed, from 0 to 1. */
  readonly errors: number;
  /** What the last of them failed with. */
  readonly lastError: unknown;
}

/** The options that a trial gives its stage. */
export interface TrialSettings {
  readonly name: string;
  readonly concurrency: number;
  readonly prefetch: number;
  readonly onError: (letter: { readonly error: unknown }) => void;
}

/** What is measured. */
export interface Specimen<T> {
  readonly name: string;
  readonly stage: (settings: TrialSettings) => OperatorFunction<T, unknown>;
  /** Not empty. It is used over and over. */
  readonly sample: readonly T[];
  /** How many records an item holds. 1 by default. */
  readonly sizeOf?: (item: T) => number;
}

interface TrialResult {
  readonly point: CapacityPoint;
  /** More failed than the sample's own bad records explain. */
  readonly isOverloaded: boolean;
}

/** Runs trials of a specimen, one after another. */
export class Bench<T> {
  #taken = 0;
  /** Of the trials that were not overloaded. */
  readonly #calm = { records: 0, failed: 0 };

  constructor(
    private readonly specimen: Specimen<T>,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async try(concurrency: number, ms: number): Promise<TrialResult> {
    const { name, stage, sample, sizeOf = () => 1 } = this.specimen;
    const seen = { items: 0, records: 0, failed: 0, lastError: undefined as unknown };
    const isOverloaded = (): boolean => concurrency > 1 && this.#areTooMany(seen);
    const startedAt = steadyTime();
    const isOver = (): boolean => {
      const elapsedMs = steadyTime() - startedAt;
      if (seen.items < FEWEST_TURNS * concurrency || elapsedMs < ms) return false;
      const mayBeUnlucky = concurrency === 1 && seen.failed >= seen.records / 2;
      const mostItems = Math.min(sample.length, PATIENCE.items);
      return !mayBeUnlucky || seen.items >= mostItems || elapsedMs >= PATIENCE.ms;
    };
    const admit = (item: T): boolean => {
      if (isOver() || isOverloaded()) return false;
      this.#taken++;
      seen.items++;
      seen.records += sizeOf(item);
      return true;
    };
    const onError: TrialSettings['onError'] = ({ error }) => {
      seen.failed++;
      seen.lastError = error;
    };
    const { done, stats } = start(
      generate(() => sample[this.#taken % sample.length] as T).pipe(
        takeWhile(admit),
        stage({ name, concurrency, prefetch: 1, onError }),
        discard(),
      ),
      { signal: this.signal },
    );
    // A sink takes a refusal for an outage, and fails its run.
    await done.catch((error: unknown) => {
      this.signal?.throwIfAborted();
      const unfinished = 1 - (stats().stages.at(-1)?.received ?? 0) / seen.items;
      Object.assign(seen, { failed: unfinished * seen.records, lastError: error });
    });
    const { state, stages } = stats();
    const { records, failed, lastError } = seen;
    if (concurrency === 1 && (state === 'failed' || failed === records)) {
      const problem = `it fails even at a concurrency of 1: ${messageOf(lastError)}`;
      throw new SluiceError(`${name}: ${problem}`, { cause: lastError });
    }
    const point = {
      concurrency,
      rate: (1000 * (records - failed)) / (steadyTime() - startedAt),
      latencyMs: stages.find((row) => row.name === name)?.latencyMs,
      errors: failed / records,
      lastError,
    };
    if (state === 'failed' || isOverloaded()) return { point, isOverloaded: true };
    this.#calm.records += records;
    this.#calm.failed += failed;
    return { point, isOverloaded: false };
  }

  /** A short trial may have met no bad record by chance, so one more is assumed. */
  #areTooMany({ records, failed }: { records: number; failed: number }): boolean {
    const usual = (this.#calm.failed + 1) / (this.#calm.records + 1);
    return failed > 3 + records * Math.min(0.01 + 2 * usual, (1 + usual) / 2);
  }
}
