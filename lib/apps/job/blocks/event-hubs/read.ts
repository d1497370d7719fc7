import type { EventHubConsumerClient, EventHubConsumerClientOptions } from '@azure/event-hubs';
import type { HubEvent } from '../../../../../sources/event-hub/event.js';
import { readEventHub } from '../../../../../sources/event-hub/read-event-hub.js';
import { importPeer } from '../../../../base/import-peer.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { asRecord, readable, recordIn } from '../shared/as-record.js';
import { withMessageId } from '../shared/message-ids.js';
import { openCheckpointStore } from './checkpoint-store.js';
import type { ReadOptions } from './options.js';

const CLIENT_OPTIONS: EventHubConsumerClientOptions = {
  // By default a consumer takes one more partition every ten seconds.
  loadBalancingOptions: { strategy: 'greedy' },
  // The source rides out an outage itself.
  retryOptions: { maxRetries: 0 },
};

export function planRead(options: ReadOptions, context: BlockContext): SourcePlan {
  const { checkpoint_store_connection_string: account } = options;
  if ((account === undefined) !== (options.checkpoint_store_container_name === undefined)) {
    const problem =
      'checkpoint_store_connection_string and checkpoint_store_container_name go together.';
    context.refuse([], problem);
  }
  const decode = ({ body, sequenceNumber }: HubEvent) =>
    withMessageId(
      body instanceof Uint8Array ? recordIn(body) : asRecord(body),
      sequenceNumber,
      context,
    );
  let client: EventHubConsumerClient;
  return {
    resumes: account !== undefined,
    async open() {
      client = await context.resource(
        'event hub',
        () => clientFor(options, context),
        (opened) => opened.close(),
      );
    },
    read: ({ name, onError }) =>
      readEventHub(client, {
        name,
        decode,
        batchSize: options.batch_size,
        flushMs: options.flush_ms,
        maxBatchSize: options.max_batch_size,
        // The SDK's parser would round a large integer.
        skipParsingBodyAsJson: true,
        onError: (letter) => onError({ ...letter, value: letterOf(letter.value) }),
      }),
  };
}

function letterOf({ partitionId, sequenceNumber, body }: HubEvent): object {
  const content = body instanceof Uint8Array ? readable(body) : { body };
  return { partition: partitionId, sequence: sequenceNumber, ...content };
}

async function clientFor(
  options: ReadOptions,
  context: BlockContext,
): Promise<EventHubConsumerClient> {
  const sdk = await importPeer(
    'Event Hubs',
    '@azure/event-hubs@6',
    () => import('@azure/event-hubs'),
  );
  const { checkpoint_store_connection_string: account, event_hub_name: hub } = options;
  const { checkpoint_store_container_name: container } = options;
  // With a store, even one that saves nothing, a preview would take partitions from a running job.
  const isRun = context.purpose !== 'preview';
  const store =
    isRun && account && container && (await openCheckpointStore(account, container, context));
  if (isRun && !store) {
    context.log.warn(
      `${context.label} has no checkpoint store, so it reads the hub from its start.`,
    );
  }
  const place = [
    options.event_hub_consumer_group_name,
    options.event_hub_connection_string,
    hub,
  ] as const;
  try {
    return store
      ? new sdk.EventHubConsumerClient(...place, store, CLIENT_OPTIONS)
      : new sdk.EventHubConsumerClient(...place, CLIENT_OPTIONS);
  } catch {
    // The SDK's error quotes the key.
    const problem = `This is not a connection string for the hub '${hub}'.`;
    return context.refuse(['event_hub_connection_string'], problem);
  }
}
