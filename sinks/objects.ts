import type { S3Client } from '@aws-sdk/client-s3';
import type { MonoTypeOperatorFunction } from 'rxjs';
import { settingsOf } from '../lib/base/description.js';
import { checkArgument } from '../lib/base/options.js';
import { connectorSink, recordsOf, sinkRules } from '../lib/io/connector/sink.js';
import { addressOf, folderRule } from '../lib/systems/s3/address.js';
import { Calls } from '../lib/systems/s3/calls.js';
import type { ObjectToWrite, ToObjectsOptions } from '../lib/systems/s3/object-options.js';
import { writeObjects } from '../lib/systems/s3/object-writer.js';
import { clientRule, s3Options } from '../lib/systems/s3/options.js';

// eslint-disable-next-line @typescript-eslint/no-unused-vars
const { key, ...rules } = { ...sinkRules, ...s3Options };

/**
 * Stores each record's `body` under its `key` in a folder, and passes it on once it is stored. An object
 * of that key is replaced. It writes 8 at a time, and those of one key in their order.
 */
export function toObjects<Batch extends ObjectToWrite | readonly ObjectToWrite[]>(
  client: S3Client,
  address: string,
  options: ToObjectsOptions<NoInfer<Batch>> = {},
): MonoTypeOperatorFunction<Batch> {
  checkArgument('toObjects', 'client', client, clientRule);
  checkArgument('toObjects', 'address', address, folderRule);
  const { timeoutMs, retry, concurrency = 8, ...common } = settingsOf('toObjects', options, rules);
  const calls = new Calls(client, { timeoutMs, retry });
  const folder = addressOf(address.replace(/\/?$/, '/'));
  const keyOf = (record: unknown): string => String((record as Partial<ObjectToWrite> | null)?.key);
  return connectorSink<Batch>('toObjects', { ...common, concurrency, key: keyOf }, (context) => ({
    write: (batch, { signal }) =>
      writeObjects(calls.within({ outage: context.outage(), signal }), folder, recordsOf(batch)),
    isOutage: () => true,
  }));
}
