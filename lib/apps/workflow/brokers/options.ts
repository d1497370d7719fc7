import { option, settingsOf, type OptionsOf } from '../../../base/description.js';
import { messageOf } from '../../../base/errors.js';
import { logRule, warningLog, type Log } from '../../../base/log.js';
import { matching, milliseconds, MOST_ITEMS, type Rule } from '../../../base/options.js';
import { retryRule } from '../../../base/retry.js';

/** Safe in a subject, a key and a consumer's name. */
export const wordRule = matching(
  /^[\w-]{1,200}$/,
  '1 to 200 letters, digits, hyphens and underscores',
);

export const brokerOptions = {
  name: option(wordRule, "Names the broker's streams. Give each workflow database its own.", {
    default: 'workflows',
  }),
  claimAfterMs: option(
    milliseconds(100),
    'How long before another service takes over the reports of a dead one.',
    { default: 3000 },
  ),
  retry: option(retryRule, 'How to retry during an outage.', {
    defaultInWords: 'forever, about once a second',
  }),
  log: option(
    logRule as Rule<Log>,
    'Gets warnings, such as a long outage or an unreadable message.',
    { defaultInWords: 'a `SluiceWarning` for each' },
  ),
};

export type BrokerOptions = OptionsOf<typeof brokerOptions>;

/** Some seconds into an outage, by the default delays. */
const WARNING_ATTEMPT = 8;

export function brokerSettings(
  owner: string,
  options: BrokerOptions,
  isTransient: (error: unknown) => boolean,
): Required<BrokerOptions> {
  const { name, claimAfterMs, log = warningLog } = settingsOf(owner, options, brokerOptions);
  const { attempts = MOST_ITEMS, maxDelayMs = 1000, when = isTransient } = options.retry ?? {};

  function tryAgain(error: unknown, attempt: number): boolean {
    if (!when(error, attempt)) return false;
    if (attempt === WARNING_ATTEMPT) log.warn(`${owner}: still trying, after: ${messageOf(error)}`);
    return true;
  }

  const retry = { ...options.retry, attempts, maxDelayMs, when: tryAgain };
  return { name, claimAfterMs: Math.ceil(claimAfterMs), retry, log };
}
