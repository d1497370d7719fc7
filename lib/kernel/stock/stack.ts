import { firstValueFrom, from, lastValueFrom, noop, Observable, partition } from 'rxjs';
import { isolated } from '../runs/link.js';
import { endlessSubscriber } from './rxjs-internals.js';

const asCallSites = (_: Error, frames: NodeJS.CallSite[]): unknown => frames;

/** The places of the calls that led to the caller, nearest first. None if the engine hides them. */
export function callers(depth: number): string[] {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- It is only put back.
  const { stackTraceLimit, prepareStackTrace } = Error;
  let stack: unknown;
  try {
    Reflect.set(Error, 'stackTraceLimit', depth + 2);
    Reflect.set(Error, 'prepareStackTrace', asCallSites);
    ({ stack } = new Error());
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
  }
  // Engines other than V8 give only text.
  const places = Array.isArray(stack)
    ? (stack as NodeJS.CallSite[]).map(
        (at) => `${at.getFileName() ?? ''}:${at.getLineNumber() ?? 0}:${at.getColumnNumber() ?? 0}`,
      )
    : (String(stack).match(/[^\s(@]+:\d+:\d+(?=\)?$)/gm) ?? []);
  return places.slice(2);
}

let promisePlace: string | undefined;

/** Whether a value that is being passed on, a few calls up, is the answer of a promise. */
export function isFromPromise(): boolean {
  if (promisePlace === undefined) {
    const atOnce = { then: (answer: () => void) => (answer(), { then: noop }) };
    const learn = (): void => void ([promisePlace] = callers(1));
    from(atOnce as PromiseLike<unknown>).subscribe(endlessSubscriber(learn, noop));
  }
  return promisePlace !== undefined && callers(4).includes(promisePlace);
}

let boundaries: Map<string | undefined, boolean> | undefined;

/** Whether these calls subscribe for a promise, as `lastValueFrom` does, since the kernel last subscribed. */
export function isForPromise(places: readonly string[]): boolean {
  const known = (boundaries ??= learnBoundaries());
  const nearest = places.find((place) => known.has(place));
  return nearest !== undefined && known.get(nearest) === true;
}

function learnBoundaries(): Map<string | undefined, boolean> {
  const places = new Map<string | undefined, boolean>();
  const probe = new Observable();
  Reflect.set(probe, 'subscribe', () => void places.set(callers(1)[0], true));
  void lastValueFrom(probe);
  void firstValueFrom(probe);
  void probe.forEach(noop);
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Users still have it.
  void probe.toPromise();
  isolated(() => void places.set(callers(1)[0], false));
  return places;
}

let partitionPlace: string | undefined;

/** Whether the `lift` that asks is making the second half of a `partition`. */
export function isInPartition(): boolean {
  if (partitionPlace === undefined) {
    const probe = new Observable();
    // Above `lift` is the operator that `filter` has made, and above that is its caller.
    Reflect.set(probe, 'lift', (): void => void ([, partitionPlace] = callers(2)));
    partition(probe, Boolean);
  }
  return partitionPlace !== undefined && callers(3)[2] === partitionPlace;
}
