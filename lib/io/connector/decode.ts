import { messageOf, SluiceError } from '../../base/errors.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import { isPromiseLike } from '../../kernel/flow/reader.js';
import { traceparents } from './batch-source.js';
import type { SourceContext } from './source.js';

/** The options of a source that `decoder` goes by. */
export interface Decoding<Message> {
  readonly decode?: (message: Message) => unknown;
  readonly id?: unknown;
  readonly onError?: OnError<Message>;
}

/** Gives what makes records of a broker's messages. One that `decode` or `id` fails on meets `onError`. */
export function decoder<Message>(
  context: SourceContext,
  { decode, id, onError = 'fail' }: Decoding<Message>,
  placeOf: (message: Message) => string,
  traceparentOf?: (message: Message) => unknown,
): (messages: readonly Message[]) => Promise<readonly unknown[]> {
  return async (messages) => {
    const headerOf = context.isTraced() ? traceparentOf : undefined;
    if (!decode && !id && !headerOf) return messages;
    const [records, headers]: [unknown[], unknown[]] = [[], []];
    if (headerOf) traceparents.set(records, headers);
    for (const message of messages) {
      try {
        const made = decode ? decode(message) : message;
        const record = isPromiseLike(made) ? await made : made;
        context.checkId(record);
        records.push(record);
        if (headerOf) headers.push(headerOf(message));
      } catch (cause) {
        // A dead letter has the message beside the error. A failed run has only the error.
        const told = `${context.name}: ${placeOf(message)} cannot be decoded: ${messageOf(cause)}`;
        const error = onError === 'fail' ? new SluiceError(told, { cause }) : cause;
        await context.reject(message, error, onError);
      }
    }
    return records;
  };
}
