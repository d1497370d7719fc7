import type { SinkOptions } from 'rx-sluice';
import { connectorSink, outageRetry, recordsOf, settingsOf, sinkRules } from 'rx-sluice/connector';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { isTransient, type Mailbox } from './mailbox.js';

/** Posts each record as JSON. */
export function toMail<Batch>(
  mailbox: Mailbox,
  options: SinkOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  const settings = settingsOf('toMail', options, sinkRules);
  const retry = outageRetry(settings.retry, isTransient);
  return connectorSink<Batch>('toMail', { ...settings, retry }, () => ({
    write: (batch) => mailbox.post(recordsOf(batch).map((record) => JSON.stringify(record))),
    isOutage: isTransient,
  }));
}
