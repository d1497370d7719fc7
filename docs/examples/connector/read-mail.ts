import {
  connectorSource,
  decoder,
  LeaseKeeper,
  outageRetry,
  retrying,
  settingsOf,
} from 'rx-sluice/connector';
import type { Observable } from 'rxjs';
import { isTransient, type Mail, type Mailbox } from './mailbox.js';
import { readOptions, type ReadMailOptions } from './options.js';

/** Reads JSON until the mailbox is empty, and deletes each mail once its record is finished. */
export function readMail(mailbox: Mailbox, options: ReadMailOptions = {}): Observable<unknown[]> {
  const settings = settingsOf('readMail', options, readOptions);
  const { batchSize, leaseMs, onError } = settings;
  const retry = outageRetry(settings.retry, isTransient);
  const decode = ({ body }: Mail): unknown => JSON.parse(body);

  return connectorSource<{ records: readonly unknown[]; mails: Mail[] }>(
    'readMail',
    settings,
    (context) => {
      const recordsIn = decoder<Mail>(context, { decode, onError }, ({ id }) => `mail ${id}`);
      const leases = new LeaseKeeper<Mail[]>({
        renew: (mails) => mailbox.lend(mails, leaseMs),
        handBack: (mails) => mailbox.lend(mails, 0),
        isTransient,
      });
      return {
        async *read(signal) {
          leases.renewEvery(leaseMs / 3);
          for (;;) {
            leases.check();
            const mails = await retrying(() => mailbox.borrow(batchSize, leaseMs), retry, signal);
            if (mails.length === 0) return;
            leases.hold(mails);
            yield { records: await recordsIn(mails), mails };
          }
        },
        async ack({ mails }) {
          await retrying(() => mailbox.delete(mails), retry);
          leases.release(mails);
        },
        nack: ({ mails }) => leases.abandon(mails),
        close: () => leases.close(),
      };
    },
  );
}
