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
  const { leaseMs, onError } = settings;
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
            const borrow = () => mailbox.borrow(context.wanted(), leaseMs);
            const mails = await retrying(borrow, retry, signal, context.outage);
            if (mails.length === 0) return;
            leases.hold(mails);
            yield { records: await recordsIn(mails), mails };
          }
        },
        async ack({ mails }) {
          await retrying(() => mailbox.delete(mails), retry, undefined, context.outage);
          leases.release(mails);
        },
        async ackPart({ records, mails }, indexes) {
          // The indexes are those of the records, and a rejected mail has none.
          if (records.length < mails.length) return;
          await mailbox.delete(indexes.flatMap((at) => mails[at] ?? []));
        },
        nack: ({ mails }) => leases.abandon(mails),
        close: () => leases.close(),
      };
    },
  );
}
