import { checkArgument } from '../../../base/options.js';
import { tokenRule } from '../../../io/http/options.js';
import { createWorkflowClient, type WorkflowApi } from '../../workflow/index.js';
import { tokenIn } from '../command/subcommand.js';
import { TOKEN } from './variables.js';

export interface ClientFlags {
  readonly url: string;
  readonly json?: boolean;
}

/** About two seconds, since someone may be waiting to hear that the URL is wrong. */
const RETRY = { attempts: 6 };

export function tokenInEnvironment(): string | undefined {
  const token = tokenIn(TOKEN);
  if (token !== undefined) checkArgument('The environment', TOKEN, token, tokenRule);
  return token;
}

export const clientFor = ({ url }: ClientFlags): WorkflowApi =>
  createWorkflowClient({ url, token: tokenInEnvironment(), retry: RETRY });
