import type { CheckpointStore } from '@azure/event-hubs';
import { SluiceError } from '../../../../base/errors.js';
import { importPeer } from '../../../../base/import-peer.js';
import type { BlockContext } from '../../model/context.js';

const PEERS = ['@azure/storage-blob', '@azure/eventhubs-checkpointstore-blob'];

interface Container {
  exists(): Promise<boolean>;
}

/** The little that is used of the two, which are too large to install for their types alone. */
type Peers = [
  { ContainerClient: new (connectionString: string, name: string) => Container },
  { BlobCheckpointStore: new (container: Container) => CheckpointStore },
];

export async function openCheckpointStore(
  connectionString: string,
  name: string,
  context: BlockContext,
): Promise<CheckpointStore> {
  const load = () => Promise.all(PEERS.map((peer) => import(peer))) as Promise<Peers>;
  const [{ ContainerClient }, { BlobCheckpointStore }] = await importPeer(
    'A checkpoint store',
    PEERS.join(' '),
    load,
  );
  let container: Container;
  try {
    container = new ContainerClient(connectionString, name);
  } catch {
    // The SDK's error may quote the key.
    const problem = 'This is not the connection string of a storage account.';
    return context.refuse(['checkpoint_store_connection_string'], problem);
  }
  const exists = await container.exists().catch((error: unknown) => {
    const { statusCode, code } = error as { statusCode?: number; code?: string };
    throw new SluiceError(
      `Cannot open the checkpoint store: ${statusCode ?? code ?? 'no answer'}.`,
    );
  });
  if (!exists)
    context.refuse(['checkpoint_store_container_name'], `There is no container '${name}'.`);
  return new BlobCheckpointStore(container);
}
