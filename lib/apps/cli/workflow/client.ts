import { messageOf, OptionError, TimeoutError } from '../../../base/errors.js';
import { checkArgument } from '../../../base/options.js';
import { HttpError } from '../../../io/http/http-error.js';
import { tokenRule } from '../../../io/http/options.js';
import { Refusal } from '../../../io/http/reply.js';
import { baseUrlRule } from '../../../io/http/url.js';
import { createWorkflowClient, WorkflowError, type WorkflowApi } from '../../workflow/index.js';
import { UnreachableError, UsageError } from '../command/exit.js';
import { tokenIn } from '../command/subcommand.js';
import { TOKEN } from './variables.js';

export interface ClientFlags {
  readonly url: string;
  readonly json?: boolean;
}

/** About two seconds, since someone may be waiting to hear that the URL is wrong. */
const RETRY = { attempts: 6 };

export function tokenInEnvironment(variable = TOKEN): string | undefined {
  const token = tokenIn(variable);
  if (token !== undefined) checkArgument('The environment', variable, token, tokenRule);
  return token;
}

export function clientFor({ url }: ClientFlags): WorkflowApi {
  checkArgument('The command', '--url', url, baseUrlRule);
  return createWorkflowClient({ url, token: tokenInEnvironment(), retry: RETRY });
}

/** Gives the library's error the exit code that it calls for. */
export function withExitCode(error: unknown): unknown {
  if (error instanceof HttpError && error.status === 401) {
    return new UsageError(`${error.message} Give it in ${TOKEN}.`);
  }
  if (error instanceof HttpError && error.status === 403) return new UsageError(error.message);
  if (error instanceof HttpError || error instanceof TimeoutError) {
    return new UnreachableError(error.message);
  }
  const isMisuse = [OptionError, WorkflowError, Refusal].some((kind) => error instanceof kind);
  return isMisuse ? new UsageError(messageOf(error)) : error;
}
