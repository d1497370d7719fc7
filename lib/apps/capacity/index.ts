// What the other apps may use.
export { TRIAL_TIMEOUT_MS } from './find-capacity.js';
export { sweep, sweepRules, type Capacity, type SweepOptions } from './sweep.js';
export { type CapacityPoint, type TrialSettings } from './trial.js';
