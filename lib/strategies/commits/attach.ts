import type { Run } from '../../kernel/runs/run.js';
import type { StateStore, StoreSettings } from '../stores/store.js';
import { Commits } from './commits.js';

/** The stores that `start` was given. */
const ofRuns = new WeakMap<Run, StoreSettings>();

export const storeOfRun = (run: Run): StoreSettings | undefined => ofRuns.get(run);

export function stateStore<S>(settings: StoreSettings): StateStore<S> {
  const attach = (run: object): void => {
    ofRuns.set(run as Run, settings);
    if (settings.backend) Commits.of(run as Run, settings);
  };
  return { ...settings, attach };
}
