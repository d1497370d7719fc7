// What the other apps may use.
export { openMonitor, serviceRule, type Monitor } from './serve.js';
