import type { Observable } from 'rxjs';
import type { RunHandle } from '../../kernel/flow/start.js';
import type { CheckRun } from './check-run.js';
import type { Faults, Launcher } from './faults.js';
import { demandNone, idsOf, makeRecords, type TestItem, type TestRecord } from './records.js';
import { Rig } from './rig.js';
import type { AnySubject } from './subject.js';

/** A source, and a system that holds the check's records for it. */
export interface SourceFixture {
  /** Emits the records, singly or in batches. */
  readonly source: Observable<TestItem>;
  /** The ids that the system takes as acknowledged. Needed if the subject `acknowledges`. */
  readonly acknowledged?: () => PromiseLike<Iterable<number>> | Iterable<number>;
  /** How many records the system has handed over. Without it, only those emitted are counted. */
  readonly fetched?: () => PromiseLike<number> | number;
  /**
   * For a source that has to listen before records can be sent. Called after each subscription, to
   * send those not yet acknowledged. The signal fires when the run is drained or ends.
   */
  readonly feed?: (signal: AbortSignal) => unknown;
  /** Makes it anew. Needed if the subject has `faults`. */
  readonly launch?: Launcher<Observable<TestItem>>;
  /** Undoes `open`. Called once, however the check ends. */
  readonly close?: () => unknown;
}

/** What the fault checks need to know of a source. */
export interface SourceFaults extends Faults {
  /** Its system cannot take an acknowledgement for part of what it sent at once, such as a request. */
  readonly wholeAcks?: boolean;
}

/** A source under test. */
export interface SourceSubject extends AnySubject {
  /** Called for each check, with the records that the source is to give. */
  readonly open: (records: readonly TestRecord[]) => PromiseLike<SourceFixture> | SourceFixture;
  /** The most records in a batch, if it emits batches. */
  readonly batchSize?: number;
  /** After its records it waits for more, so the checks end it with a drain. */
  readonly endless?: boolean;
  /** It acknowledges records. A second subscription then need not give those again. */
  readonly acknowledges?: boolean;
  /** It takes part in commits, by ids or by positions. Needs `faults`. */
  readonly commits?: boolean;
  /** It can be read only once, as stdin can, and refuses a second subscription. */
  readonly oneShot?: boolean;
  /** Adds the checks of restarts, large records, slow drains and bad links. `false` declines them. */
  readonly faults?: SourceFaults | false;
}

/** By default, with so many records that the source cannot hold half, and a last batch is short. */
export async function openSource(
  check: CheckRun,
  subject: SourceSubject,
  count?: number,
  bytes?: number,
): Promise<SourceRig> {
  const { holds, batchSize = 1 } = subject;
  const batches = 2 * Math.ceil((holds + 50) / batchSize) + 6;
  const records = makeRecords(count ?? batches * batchSize + 1, 0, bytes);
  return new SourceRig(
    check,
    subject,
    await check.wait('the set-up', subject.open(records)),
    records,
  );
}

/** A source, with the records that it is to give. */
export class SourceRig extends Rig<SourceSubject, SourceFixture> {
  /** What `start` subscribes to. */
  source = this.fixture.source;
  #feeding = new AbortController();

  constructor(
    check: CheckRun,
    subject: SourceSubject,
    fixture: SourceFixture,
    readonly records: readonly TestRecord[],
  ) {
    super(check, subject, fixture);
  }

  start(): RunHandle {
    const run = this.downstream.start(this.source);
    const feeding = (this.#feeding = new AbortController());
    const stop = (): void => {
      feeding.abort();
    };
    run.done.then(stop, stop);
    Promise.resolve()
      .then(() => this.fixture.feed?.(feeding.signal))
      .catch((error: unknown) => {
        // A sender is turned away once the run is stopping.
        if (run.stats().state === 'running') this.check.fail(error);
      });
    return run;
  }

  /** Starts a run, and lets the source fill up behind a stage that stalls after `finished` records. */
  async startAndStall(finished = 1): Promise<RunHandle> {
    this.downstream.stallAt = finished;
    const run = this.start();
    await this.downstream.stalled(run);
    await this.check.quiet(() => this.fetched());
    return run;
  }

  /** Waits for the run's end. An endless source is drained once it has given what is `expected`. */
  override async finish(run: RunHandle, expected = this.records): Promise<void> {
    if (this.subject.endless) {
      const missing = new Set(idsOf(expected));
      const { finished } = this.downstream;
      let seen = 0;
      const hasAll = (): boolean => {
        for (const { id } of finished.slice(seen)) missing.delete(id);
        seen = finished.length;
        return missing.size === 0;
      };
      await this.check.until('every record to come out', hasAll, run);
      await this.drain(run);
    }
    await super.finish(run);
  }

  override drain(run: RunHandle): Promise<void> {
    const drained = super.drain(run);
    this.#feeding.abort();
    return drained;
  }

  async fetched(): Promise<number> {
    return (await this.fixture.fetched?.()) ?? this.downstream.arrived.length;
  }

  async acknowledged(): Promise<Set<number>> {
    if (!this.subject.acknowledges) return new Set();
    if (!this.fixture.acknowledged) throw new Error('open() must give acknowledged().');
    return new Set(await this.check.wait('acknowledged()', this.fixture.acknowledged()));
  }

  /** Demands that the system takes only finished records as acknowledged and, if `all`, each. */
  async demandAcknowledged(which: 'some' | 'all'): Promise<void> {
    if (!this.subject.acknowledges) return;
    const acknowledged = await this.acknowledged();
    const finished = new Set(idsOf(this.downstream.finished));
    const early = [...acknowledged].filter((id) => !finished.has(id));
    const missed = [...finished].filter((id) => which === 'all' && !acknowledged.has(id));
    demandNone(this.check, early, 'were acknowledged before they were finished');
    demandNone(this.check, missed, 'were finished, but not acknowledged');
  }
}
