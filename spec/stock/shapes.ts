// Parts of pipelines, for records that are `{ id }`.
import * as rx from 'rxjs';

export const isOdd = ({ id }) => id % 2 === 1;

export const handWritten = (forward) => (source) =>
  new rx.Observable((subscriber) =>
    source.subscribe({
      next: (value) => forward(() => subscriber.next(value), value),
      error: (error) => subscriber.error(error),
      complete: () => setTimeout(() => subscriber.complete(), 50),
    }),
  );
export const atOnce = handWritten((send) => send());
export const later = handWritten((send) => setTimeout(send, 5));
export const onlyOdd = handWritten((send, record) => isOdd(record) && send());
export const joined = (source) => rx.merge(source, rx.EMPTY);
export const joinedLate = (source) => rx.timer(5).pipe(rx.switchMap(() => source));
export const inBranches = (...branches) =>
  rx.pipe(rx.share(), (shared) => rx.merge(...branches.map((branch) => branch(shared))));
export const halves = (join) => (source) => join(...rx.partition(source, isOdd));
export const filters =
  (...tests) =>
  (source) =>
    rx.merge(...tests.map((test) => source.pipe(rx.filter(test))));
export const scanBuffer = rx.scan(
  (held, record) => (held.length === 5 ? [record] : [...held, record]),
  [],
);
export const isFull = (held) => held.length === 5;
