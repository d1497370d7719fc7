import type {
  CheckpointStore,
  EventHubConsumerClient,
  EventHubConsumerClientOptions,
} from '@azure/event-hubs';
import { messageOf, SluiceError } from '../../base/errors.js';
import { importPeer } from '../../base/import-peer.js';
import type { HubAddress } from './options.js';

const CLIENT_OPTIONS: EventHubConsumerClientOptions = {
  // By default a consumer takes one more partition every ten seconds.
  loadBalancingOptions: { strategy: 'greedy' },
  // The source rides out an outage itself.
  retryOptions: { maxRetries: 0 },
};

/** Throws an error that points to a key of the address. */
type Refuse = (path: [keyof HubAddress], problem: string) => never;

/** Gives a client, which keeps its checkpoints in Blob Storage if the address names a container. */
export async function connectToHub(
  address: HubAddress,
  refuse: Refuse,
): Promise<EventHubConsumerClient> {
  const load = () => import('@azure/event-hubs');
  const { EventHubConsumerClient: Client } = await importPeer(
    'Event Hubs',
    '@azure/event-hubs@6',
    load,
  );
  const { event_hub_consumer_group_name: group, event_hub_name: hub } = address;
  const store = await openCheckpointStore(address, refuse);
  try {
    return store
      ? new Client(group, address.event_hub_connection_string, hub, store, CLIENT_OPTIONS)
      : new Client(group, address.event_hub_connection_string, hub, CLIENT_OPTIONS);
  } catch {
    // The SDK's error quotes the key.
    const problem = `This is not a connection string for the hub '${hub}'.`;
    return refuse(['event_hub_connection_string'], problem);
  }
}

const PEERS = ['@azure/storage-blob', '@azure/eventhubs-checkpointstore-blob'];

interface BlobContainer {
  exists(): Promise<boolean>;
}

/** The little that is used of the two, which are too large to install for their types alone. */
type Peers = [
  { ContainerClient: new (connectionString: string, name: string) => BlobContainer },
  { BlobCheckpointStore: new (container: BlobContainer) => CheckpointStore },
];

async function openCheckpointStore(address: HubAddress, refuse: Refuse) {
  const { checkpoint_store_connection_string: account } = address;
  const { checkpoint_store_container_name: name } = address;
  if (!account || !name) return undefined;
  const load = () => Promise.all(PEERS.map((peer) => import(peer))) as Promise<Peers>;
  const [{ ContainerClient }, { BlobCheckpointStore }] = await importPeer(
    'A checkpoint store',
    PEERS.join(' '),
    load,
  );
  let container: BlobContainer;
  try {
    container = new ContainerClient(account, name);
  } catch {
    // The SDK's error may quote the key.
    const problem = 'This is not the connection string of a storage account.';
    return refuse(['checkpoint_store_connection_string'], problem);
  }
  const exists = await container.exists().catch((error: unknown) => {
    const { statusCode, code } = error as { statusCode?: number; code?: string };
    throw new SluiceError(
      `Cannot open the checkpoint store: ${statusCode ?? code ?? 'no answer'}.`,
    );
  });
  if (!exists) refuse(['checkpoint_store_container_name'], `There is no container '${name}'.`);
  return new BlobCheckpointStore(container);
}

/** The SDK's code for a partition that another consumer took. */
export const STOLEN = 'ReceiverDisconnectedError';

/** When the client's own `retryOptions` are spent, it throws the errors of all its attempts. */
const lastOf = (error: unknown): unknown =>
  error instanceof AggregateError ? lastOf(error.errors.at(-1)) : error;

export const codeOf = (error: unknown): unknown =>
  (lastOf(error) as { code?: unknown } | undefined)?.code;

/** Faults of the network that the SDK takes for final. */
const NETWORK_FAULTS = new Set<unknown>(['ENOTFOUND', 'EHOSTUNREACH', 'EPIPE', 'ECONNABORTED']);

/** Whether an error of the hub or of the checkpoint store may be gone at the next attempt. */
export function isTransient(error: unknown): boolean {
  const { retryable, code, statusCode } = (lastOf(error) ?? {}) as Record<string, unknown>;
  if (NETWORK_FAULTS.has(code)) return true;
  if (typeof retryable === 'boolean') return retryable && code !== 'UnauthorizedError';
  if (error instanceof TypeError) return false;
  return typeof statusCode !== 'number' || statusCode >= 500 || [408, 429].includes(statusCode);
}

/** Says what could not be done. */
export function failure(name: string, action: string, cause: unknown): SluiceError {
  return new SluiceError(`${name}: could not ${action}: ${messageOf(lastOf(cause))}`, { cause });
}
