import type { RunHandle } from '../../kernel/flow/start.js';
import type { CheckRun } from './check-run.js';
import { TestDownstream } from './downstream.js';

/** A fresh subject, before a stage that the check controls. */
export class Rig<Tested, Fixture extends { readonly close?: () => unknown }> {
  readonly close: () => Promise<unknown>;
  /** That of the latest subscription. */
  downstream: TestDownstream;

  constructor(
    readonly check: CheckRun,
    readonly subject: Tested,
    readonly fixture: Fixture,
  ) {
    this.downstream = new TestDownstream(check);
    this.close = check.onEnd(() => fixture.close?.());
  }

  async finish(run: RunHandle): Promise<void> {
    await this.check.wait('the run to end', run.done);
  }

  async drain(run: RunHandle): Promise<void> {
    const drained = run.drain();
    this.downstream.latch.open();
    await this.check.wait('the drain to end', drained);
  }

  async abort(run: RunHandle): Promise<void> {
    run.abort();
    await this.check.failureOf(run);
  }
}
