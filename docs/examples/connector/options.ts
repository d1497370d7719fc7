import type { OnError } from 'rx-sluice';
import {
  milliseconds,
  onErrorRule,
  option,
  outageOption,
  streamSourceOptions,
} from 'rx-sluice/connector';
import type { OptionsOf } from 'rx-sluice/connector';
import type { Mail } from './mailbox.js';

export const readOptions = {
  ...streamSourceOptions,
  leaseMs: option(milliseconds(100), 'A reader that is silent this long loses its mail.', {
    default: 30_000,
    yaml: 'lease_ms',
  }),
  onError: option(onErrorRule, 'What becomes of mail that is not JSON.', { default: 'fail' }),
  retry: outageOption,
};

export interface ReadMailOptions extends OptionsOf<typeof readOptions> {
  readonly onError?: OnError<Mail>;
}
