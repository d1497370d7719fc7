// NATS JetStream: a source, a sink and a broker for workflows.
export { toJetStream, type ToJetStreamOptions } from '../../sinks/jetstream.js';
export type { JetStreamMessage } from '../systems/nats/message.js';
export { readJetStream, type ReadJetStreamOptions } from '../../sources/jetstream.js';

export { natsBroker } from '../apps/workflow/brokers/nats.js';
export type { BrokerOptions } from '../apps/workflow/brokers/options.js';
