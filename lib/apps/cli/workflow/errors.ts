import { messageOf, OptionError, SluiceError, TimeoutError } from '../../../base/errors.js';
import { HttpError } from '../../../io/http/http-error.js';
import { Refusal } from '../../../io/http/reply.js';
import { WorkflowError } from '../../workflow/index.js';
import { UnreachableError, UsageError } from '../command/exit.js';
import { TOKEN } from './variables.js';

const OWNER = /^(createWorkflow\w+|serveWorkflows|\w+Broker): /;

/** Gives the library's error the exit code that it calls for. */
export function inCommandsWords(error: unknown): unknown {
  if (error instanceof HttpError && error.status === 401) {
    return new UsageError(`${error.message} Give it in ${TOKEN}.`);
  }
  if (error instanceof HttpError || error instanceof TimeoutError) {
    return new UnreachableError(error.message);
  }
  const isMisuse = [OptionError, WorkflowError, Refusal].some((kind) => error instanceof kind);
  if (error instanceof SluiceError) error.message = error.message.replace(OWNER, '');
  return isMisuse ? new UsageError(messageOf(error)) : error;
}
