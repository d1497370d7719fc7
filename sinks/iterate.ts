import { Observable, Subject, takeUntil } from 'rxjs';
import { eachValueFrom } from 'rxjs-for-await';
import { checkArgument, checkOptions } from '../lib/base/options.js';
import { pipelineRule } from '../lib/kernel/flow/start.js';
import { runRules, type RunOptions } from '../lib/kernel/flow/run-options.js';
import { sequential } from '../operators/sequential.js';
import { run } from './run.js';

export type IterateOptions = RunOptions;

interface Offer<T> {
  readonly value: T;
  readonly finish: () => void;
}

/**
 * Runs a pipeline as fast as a `for await` loop takes its values. A value is finished when the loop
 * asks for the next, so the one at which the loop breaks or throws is not acknowledged.
 */
export function iterate<T>(
  pipeline: Observable<T>,
  options: IterateOptions = {},
): AsyncGenerator<T, void, undefined> {
  checkArgument('iterate', 'pipeline', pipeline, pipelineRule);
  checkOptions('iterate', options, runRules);
  return valuesOf(pipeline, options);
}

async function* valuesOf<T>(
  pipeline: Observable<T>,
  options: IterateOptions,
): AsyncGenerator<T, void, undefined> {
  const loopEnded = new Subject<void>();
  let done: Promise<unknown> | undefined;

  const offers = new Observable<Offer<T>>((subscriber) => {
    const offer = (value: T): Promise<void> =>
      new Promise((finish) => {
        subscriber.next({ value, finish });
      });
    const handOver = sequential(offer, { name: 'iterate', prefetch: 1 });
    done = run(pipeline.pipe(handOver, takeUntil(loopEnded)), options);
    done.then(subscriber.complete.bind(subscriber), subscriber.error.bind(subscriber));
  });

  try {
    for await (const { value, finish } of eachValueFrom(offers)) {
      yield value;
      finish();
    }
  } finally {
    // Ending the run, where an abort would not, awaits the acknowledgements that are under way.
    loopEnded.next();
    await done;
  }
}
