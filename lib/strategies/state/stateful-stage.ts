import type { Subscriber } from 'rxjs';
import { LaneStage } from '../../kernel/lanes/lane-stage.js';
import type { Lane } from '../../kernel/lanes/lane.js';
import type { LaneStageSettings } from '../../kernel/lanes/settings.js';
import { StatefulLane, type StateSettings } from './stateful-lane.js';

/** A keyed stage whose lanes share one subscription's access to a store. */
export class StatefulStage<T, R, S> extends LaneStage<T, R> {
  readonly #state: StateSettings<T, R, S>;

  constructor(
    subscriber: Subscriber<R>,
    settings: LaneStageSettings<T, R>,
    state: StateSettings<T, R, S>,
  ) {
    super(subscriber, settings);
    this.#state = state;
  }

  protected override makeLane(index: number): Lane<T, R> {
    return new StatefulLane(this.policy, this, index, this.#state);
  }
}
