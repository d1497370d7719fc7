import { checkOptions, group, required, whole, type Rules } from '../../../base/options.js';
import { retryRules } from '../../../base/retry.js';
import { tokenRule } from '../../../io/http/options.js';
import { baseUrlRule } from '../../../io/http/url.js';
import type { WorkflowApi } from '../model/api.js';
import { toPayload } from '../model/payload.js';
import { remoteApi, type WorkflowClientOptions } from './remote-api.js';

const DAY_MS = 86_400_000;
/** The service has its own limit, which is lower. */
const MOST_BODY_BYTES = 256_000_000;

const { attempts, delayMs, maxDelayMs } = retryRules;

const rules: Rules<WorkflowClientOptions> = {
  url: required(baseUrlRule),
  token: tokenRule,
  timeoutMs: whole(1, DAY_MS),
  retry: group({ attempts, delayMs, maxDelayMs }),
};

/** A service's API, over HTTP. It holds nothing that needs closing. */
export function createWorkflowClient(options: WorkflowClientOptions): WorkflowApi {
  checkOptions('createWorkflowClient', options, rules);
  return remoteApi(options, (value, what) => toPayload(value, what, MOST_BODY_BYTES).text);
}
