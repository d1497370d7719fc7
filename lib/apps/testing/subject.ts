import { isObject, milliseconds, oneOf, required, whole, type Rules } from '../../base/options.js';
import type { CheckRun, Timing } from './check-run.js';
import type { Order } from './records.js';

/** What is said of every operator, source and sink under test. */
export interface AnySubject extends Timing {
  /** The most records that it holds, with the options that it is made with. */
  readonly holds: number;
  /** The order that it keeps. `'all'` by default. */
  readonly order?: Order;
  /** By the name of an option, a function that makes the subject with a bad value for it. */
  readonly badOptions?: Readonly<Record<string, () => unknown>>;
}

export const subjectRules: Rules<AnySubject> = {
  holds: required(whole(0, 100_000)),
  order: oneOf('all', 'key', 'none'),
  badOptions: {
    takes: 'an object of functions',
    accepts: (value) =>
      isObject(value) && Object.values(value).every((make) => typeof make === 'function'),
  },
  timeoutMs: milliseconds(),
  quietMs: milliseconds(),
};

/** The test that each of these is refused, by an error that names its option. */
export const refusing =
  (badOptions: Required<AnySubject>['badOptions']) =>
  (check: CheckRun): void => {
    for (const [option, make] of Object.entries(badOptions)) {
      try {
        make();
        check.demand(false, `A bad ${option} was accepted.`);
      } catch (error) {
        const isNamed = error instanceof Error && error.message.includes(option);
        check.demand(isNamed, `The error does not name ${option}: ${String(error)}`);
      }
    }
  };
