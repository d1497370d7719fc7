import { defer, filter, map, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { dropping } from '../../../../operators/dropping.js';
import { unbatch } from '../../../../operators/unbatch.js';
import { messageOf } from '../../../base/errors.js';
import type { Log } from '../../../base/log.js';
import { checkArgument } from '../../../base/options.js';
import type { AddressedOrder, Report, WorkflowBroker } from '../model/messages.js';
import { fitReport } from './fit-report.js';
import { groupsOf, OVERHEAD_BYTES, pack, packInPieces, unpacker } from './format.js';
import { wordRule } from './options.js';
import { asOrders, asReports } from './shapes.js';
import { SERVICES, type Address, type Message, type Transport } from './transport.js';

const MESSAGE_BYTES = 512 * 1024;

/** A write has a deadline, which the pieces of a large order would miss if they went together. */
const WRITE_BYTES = 4 * MESSAGE_BYTES;

/** Sends orders and reports through the mailboxes of `transport`. */
export function brokerOn(owner: string, log: Log, transport: Transport): WorkflowBroker {
  const bodyBytes = () => Math.min(MESSAGE_BYTES, transport.largestMessage() - OVERHEAD_BYTES);
  const checkId = (worker: string): void => {
    checkArgument(owner, "a worker's id", worker, wordRule);
  };

  function reportMessages(reports: readonly Report[]): Message[] {
    const jsons = reports.flatMap((report) => fitReport(report, transport));
    return pack(jsons, bodyBytes()).map((data) => ({ to: SERVICES, data }));
  }

  function orderMessages(orders: readonly AddressedOrder[]): Message[] {
    const byWorker = new Map<string, string[]>();
    for (const { worker, order } of orders) {
      if (!byWorker.has(worker)) byWorker.set(worker, []);
      byWorker.get(worker)?.push(JSON.stringify(order));
    }
    return [...byWorker].flatMap(([to, jsons]) => {
      checkId(to);
      return packInPieces(jsons, bodyBytes()).map((data) => ({ to, data }));
    });
  }

  function read<T>(from: Address, what: string, check: (all: unknown[]) => T[]): Observable<T[]> {
    async function onUnreadable(data: string | Buffer, error: unknown): Promise<void> {
      const fate = await transport.setAside(data).then(
        () => `It is set aside in ${transport.asidePlace}.`,
        (failure: unknown) => `It is dropped, since it cannot be set aside: ${messageOf(failure)}`,
      );
      log.warn(
        `${owner}: a message among the ${what} cannot be read: ${messageOf(error)}. ${fate}`,
      );
    }

    return defer(() => {
      const unpack = unpacker();
      const decode = (text: string) => check(unpack(text));
      return transport.read(from, { name: `read ${what}`, decode, onUnreadable });
    }).pipe(
      map((messages) => messages.flat()),
      dropping(filter((values) => values.length > 0)),
    );
  }

  return {
    reports: () => read(SERVICES, 'reports', asReports),
    toServices: () => sending(reportMessages, transport.toServices('send reports')),
    toWorkers: () => sending(orderMessages, transport.toWorkers('send orders')),
    async ordersFor(worker) {
      checkId(worker);
      await transport.open(worker);
      return read(worker, 'orders', asOrders);
    },
    async forget(worker) {
      checkId(worker);
      await transport.remove(worker).catch((error: unknown) => {
        log.warn(`${owner}: the inbox of ${worker} is left to expire: ${messageOf(error)}`);
      });
    },
  };
}

/** A sink that writes a batch's messages a few at a time, and passes it on after the last. */
function sending<Batch>(
  messagesOf: (batch: Batch) => Message[],
  sink: MonoTypeOperatorFunction<Message[]>,
): MonoTypeOperatorFunction<Batch> {
  const endedBy = new WeakMap<Message[], Batch>();

  function writesOf(batch: Batch): Message[][] {
    const writes = groupsOf(messagesOf(batch), WRITE_BYTES, ({ data }) => data.length);
    const last = writes.pop() ?? [];
    endedBy.set(last, batch);
    return [...writes, last];
  }

  return (batches) =>
    batches.pipe(
      map(writesOf),
      unbatch({ name: 'messages' }),
      sink,
      map((write) => endedBy.get(write)),
      dropping(filter((batch) => batch !== undefined)),
    );
}
