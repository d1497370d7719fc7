import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { MemoryStore } from '../../../../../support/event-hubs/client.js';
import { startHub } from '../../../../../support/event-hubs/hub.js';
import { prepareJob, runJob } from '../../../../../support/jobs.js';
import { deadLetter, linesIn, showId, startEndless, until, use } from '../shared/helpers.js';

// In place of Blob Storage, whose SDK is not installed.
const blobs = vi.hoisted(() => new Map());
vi.mock('@azure/storage-blob', () => ({
  ContainerClient: function (_account, name) {
    return { name, exists: async () => blobs.has(name) };
  },
}));
vi.mock('@azure/eventhubs-checkpointstore-blob', () => ({
  BlobCheckpointStore: function ({ name }) {
    return blobs.get(name);
  },
}));

async function hubInput(partitions, options = {}) {
  const hub = await startHub(partitions);
  onTestFinished(hub.stop);
  return use('azure.read_event_hub', {
    event_hub_connection_string: hub.connectionString,
    event_hub_consumer_group_name: '$Default',
    event_hub_name: 'hub',
    batch_size: 2,
    flush_ms: 5,
    max_batch_size: 1,
    ...options,
  });
}

const store = {
  checkpoint_store_connection_string: 'none',
  checkpoint_store_container_name: 'checkpoints',
};

describe('azure.read_event_hub', () => {
  test('reads every partition, and rejects a body that is no object', async () => {
    const input = await hubInput([[{ a: 1 }, 'text', { a: 2 }], [{ a: 3 }]]);
    const started = await startEndless({ input, steps: [showId], ...deadLetter });
    await until(() => started.written.length === 3);
    await started.run.drain();
    expect(started.written.toSorted((x, y) => x.a - y.a).map(({ id }) => id)).toEqual([
      '0-0',
      '0-2',
      '1-0',
    ]);
    expect(linesIn(started, 'dead.jsonl').map(({ value }) => JSON.parse(value))).toEqual([
      { partition: '0', sequence: 1, text: '"text"' },
    ]);
    expect(started.logs.join()).toContain('has no checkpoint store');
  });

  test('leaves the checkpoint store alone in a preview, and moves it in a run', async () => {
    const saved = new MemoryStore();
    blobs.set('checkpoints', saved);
    const input = await hubInput([[{ a: 1 }, { a: 2 }]], store);
    const { job } = await prepareJob({ input });
    expect((await job.preview())[0].records[0]).toEqual({ a: 1 });
    expect([...saved.owners, ...saved.checkpoints]).toEqual([]);

    const { written } = await startEndless({ input });
    await until(() => saved.reached(0) === 1);
    expect(written).toEqual([{ a: 1 }, { a: 2 }]);
  });

  test('says why a preview cannot read beside its job', async () => {
    blobs.set('checkpoints', new MemoryStore());
    const input = await hubInput([[{ a: 1 }]], store);
    const { written } = await startEndless({ input });
    await until(() => written.length === 1);
    const { job } = await prepareJob({ input });
    await expect(job.preview()).rejects.toThrow('use another consumer group');
  });

  test.each([
    [{ ...store, checkpoint_store_container_name: 'nope' }, "There is no container 'nope'"],
    [{ checkpoint_store_container_name: 'c' }, 'go together'],
    [{ event_hub_name: 'other' }, "This is not a connection string for the hub 'other'"],
  ])('explains what is wrong with %j', async (options, message) => {
    await expect(runJob({ input: await hubInput([[]], options) })).rejects.toThrow(message);
  });
});
