import type { EventHubConsumerClient } from '@azure/event-hubs';
import * as z from 'zod';
import { fromYaml, yamlFields } from '../../../config/documents/described.js';
import type { HubEvent } from '../../../systems/event-hubs/event.js';
import { connectionOptions, readOptions } from '../../../systems/event-hubs/options.js';
import { connectionFields } from '../connections/described.js';
import { defineBlock } from '../model/block.js';
import { withOrigin } from './shared/message-ids.js';

/** DataYoga takes more events at once than the library does. */
const jobOptions = { ...readOptions, maxBatchSize: { ...readOptions.maxBatchSize, default: 300 } };

export const readEventHubBlock = defineBlock({
  name: 'azure.read_event_hub',
  kind: 'source',
  summary:
    'Reads JSON objects from an event hub, from its checkpoints or else the start. A preview uses ' +
    'no checkpoints. It needs `@azure/event-hubs`, and for checkpoints `@azure/storage-blob` and ' +
    '`@azure/eventhubs-checkpointstore-blob`. It has not been run against Azure.',
  options: z.strictObject({ ...connectionFields(connectionOptions), ...yamlFields(jobOptions) }),

  async plan(options, context) {
    const { readEventHub } = await import('../../../../sources/event-hub.js');
    const { connectToHub } = await import('../../../systems/event-hubs/client.js');
    const { asRecord, readable, recordIn } = await import('./shared/as-record.js');
    const resumes = options.checkpoint_store_connection_string !== undefined;
    if (resumes !== (options.checkpoint_store_container_name !== undefined)) {
      const problem =
        'checkpoint_store_connection_string and checkpoint_store_container_name go together.';
      context.refuse([], problem);
    }
    const isPreview = context.purpose === 'preview';
    // With a store, even one that saves nothing, a preview would take partitions from a running job.
    const address = isPreview
      ? { ...options, checkpoint_store_container_name: undefined }
      : options;
    let client: EventHubConsumerClient;

    function decode({ body, partitionId, sequenceNumber }: HubEvent) {
      const record = body instanceof Uint8Array ? recordIn(body) : asRecord(body);
      const id = `${partitionId}-${sequenceNumber}`;
      return withOrigin(record, id, `${partitionId} ${sequenceNumber}`, context);
    }

    function letterOf({ partitionId, sequenceNumber, body }: HubEvent): object {
      const content = body instanceof Uint8Array ? readable(body) : { body };
      return { partition: partitionId, sequence: sequenceNumber, ...content };
    }

    return {
      resumes,
      async open() {
        const connect = () => connectToHub(address, context.refuse);
        client = await context.resource('event hub', connect, (opened) => opened.close());
        if (resumes || isPreview) return;
        context.log.warn(
          `${context.label} has no checkpoint store, so it reads the hub from its start.`,
        );
      },
      read: ({ name, onError }) =>
        readEventHub(client, {
          ...fromYaml(jobOptions, options),
          name,
          decode,
          // So that a bad body's error says what is wrong with it.
          skipParsingBodyAsJson: true,
          onError: (letter) => onError({ ...letter, value: letterOf(letter.value) }),
        }),
    };
  },
});
