// NATS JetStream: a source, a sink and a broker for workflows.
export { toJetStream } from '../../sinks/jetstream.js';
export { readJetStream } from '../../sources/jetstream.js';
export { parseJson } from '../io/json/parse-json.js';
export type { JetStreamMessage } from '../systems/nats/message.js';
export type { ReadJetStreamOptions, ToJetStreamOptions } from '../systems/nats/options.js';

export { natsBroker } from '../apps/workflow/brokers/nats.js';
export type { BrokerOptions } from '../apps/workflow/brokers/options.js';
