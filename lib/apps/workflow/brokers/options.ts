import { messageOf } from '../../../base/errors.js';
import {
  checkOptions,
  group,
  milliseconds,
  MOST_ITEMS,
  type Rule,
  type Rules,
} from '../../../base/options.js';
import { outageRetry, retryRules, type RetryOptions } from '../../../base/retry.js';
import { warn } from '../../../base/warn.js';

export interface BrokerOptions {
  /** Shared by the services of one database and their workers. `'workflows'` by default. */
  readonly name?: string;
  /** After this long, the reports that a dead service held go to another. 3,000 by default. */
  readonly claimAfterMs?: number;
  /** How an outage is ridden out. By default for as long as it lasts, trying about once a second. */
  readonly retry?: RetryOptions;
}

/** Safe in a subject, a key and a consumer's name. */
export const wordRule: Rule = {
  takes: '1 to 200 letters, digits, hyphens and underscores',
  accepts: (value) => typeof value === 'string' && /^[\w-]{1,200}$/.test(value),
};

const rules: Rules<BrokerOptions> = {
  name: wordRule,
  claimAfterMs: milliseconds(100),
  retry: group(retryRules),
};

/** Some seconds into an outage, by the default delays. */
const WARNING_ATTEMPT = 8;

export function brokerSettings(
  owner: string,
  options: BrokerOptions,
  isTransient: (error: unknown) => boolean,
): Required<BrokerOptions> {
  checkOptions(owner, options, rules);
  const { name = 'workflows', claimAfterMs = 3000 } = options;
  const { attempts = MOST_ITEMS, maxDelayMs = 1000, when = isTransient } = options.retry ?? {};

  function tryAgain(error: unknown, attempt: number): boolean {
    if (!when(error, attempt)) return false;
    if (attempt === WARNING_ATTEMPT) warn(`${owner}: still trying, after: ${messageOf(error)}`);
    return true;
  }

  const retry = outageRetry(
    { ...options.retry, attempts, maxDelayMs, when: tryAgain },
    isTransient,
  );
  return { name, claimAfterMs: Math.ceil(claimAfterMs), retry };
}
