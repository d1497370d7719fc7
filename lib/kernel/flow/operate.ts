import { isObservable, type Observable, type OperatorFunction } from 'rxjs';
import { OptionError } from '../../base/errors.js';
import { describe } from '../../base/options.js';

/** Applies a user's operator. Only now can it be told from a handler or predicate given by mistake. */
export function operate<T, R>(
  place: string,
  operator: OperatorFunction<T, R>,
  input: Observable<T>,
): Observable<R> {
  const output = operator(input);
  if (isObservable(output)) return output;
  throw new OptionError(
    `${place} must be an operator, but gave ${describe(output)} in place of an Observable. ` +
      'Put a handler in sequential(), parallel() or sink(), and a predicate in filter().',
  );
}
