// A bundler for browsers takes this in the place of operators/workers.ts: see package.json.
import { SluiceError } from '../../base/errors.js';

export function workers(): never {
  throw new SluiceError(
    "workers needs Node's threads or processes, and cannot run in a browser. " +
      'Use parallel, with a handler that calls a Web Worker.',
  );
}
