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

interface Borrowed {
  readonly mails: Mail[];
  readonly records: unknown[];
  /** The mail of each record. One that `onError` has taken gives none. */
  readonly origins: Mail[];
}

/** Reads JSON until the mailbox is empty, and deletes each mail once its record is finished. */
export function readMail(mailbox: Mailbox, options: ReadMailOptions = {}): Observable<unknown[]> {
  const settings = settingsOf('readMail', options, readOptions);
  const { leaseMs } = settings;
  const retry = outageRetry(settings.retry, isTransient);
  const decode = ({ body }: Mail): unknown => JSON.parse(body);

  return connectorSource<Borrowed>('readMail', settings, (context) => {
    const recordsIn = decoder<Mail>(context, { ...settings, decode }, ({ id }) => `mail ${id}`);
    async function deliveryOf(mails: Mail[]): Promise<Borrowed> {
      const delivery: Borrowed = { mails, records: [], origins: [] };
      for (const mail of mails) {
        for (const record of await recordsIn([mail])) {
          delivery.records.push(record);
          delivery.origins.push(mail);
        }
      }
      return delivery;
    }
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
          yield await deliveryOf(mails);
        }
      },
      async ack({ mails }) {
        await retrying(() => mailbox.delete(mails), retry, undefined, context.outage);
        leases.release(mails);
      },
      ackPart: ({ origins }, indexes) => mailbox.delete(indexes.flatMap((at) => origins[at] ?? [])),
      nack: ({ mails }) => leases.abandon(mails),
      close: () => leases.close(),
      tracking: { scope: 'mail', idsOf: ({ origins }) => origins.map(({ id }) => String(id)) },
    };
  });
}
