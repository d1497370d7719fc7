import { setImmediate as nextTurn } from 'node:timers/promises';
import { map, type Observable } from 'rxjs';
import { pull } from '../../../sources/pull.js';
import type { CheckRun } from './check-run.js';
import { recordsIn, type TestItem, type TestRecord } from './records.js';

export interface UpstreamSettings {
  /** Makes the source give receipts. Called as each item is acknowledged. */
  readonly onAck?: (records: readonly TestRecord[]) => unknown;
  /** After its items, the source waits for more, or fails with this error. By default it ends. */
  readonly ending?: 'idle' | Error;
}

/** The source that a check puts before its subject. */
export class TestUpstream {
  readonly source: Observable<TestItem>;
  readonly read: TestRecord[] = [];
  readonly acknowledged: TestRecord[] = [];
  onRead: (records: readonly TestRecord[]) => void = () => undefined;
  closes = 0;

  constructor(
    check: CheckRun,
    items: readonly TestItem[],
    { onAck, ending }: UpstreamSettings = {},
  ) {
    const ack = async (item: TestItem): Promise<void> => {
      await onAck?.(recordsIn(item));
      await nextTurn();
      this.acknowledged.push(...recordsIn(item));
    };
    const note = (item: TestItem): TestItem => {
      this.read.push(...recordsIn(item));
      this.onRead(recordsIn(item));
      check.notify();
      return item;
    };
    const input = ending ? (signal: AbortSignal) => followedBy(items, ending, signal) : items;
    this.source = pull(input, { ack: onAck && ack, close: () => this.closes++ }).pipe(map(note));
  }
}

async function* followedBy(
  items: readonly TestItem[],
  ending: 'idle' | Error,
  signal: AbortSignal,
): AsyncGenerator<TestItem> {
  const closed = new Promise((resolve) => {
    signal.addEventListener('abort', resolve);
  });
  yield* items;
  if (ending !== 'idle') throw ending;
  await closed;
}
