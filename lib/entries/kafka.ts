// Kafka: a source and a sink.
export { toKafka } from '../../sinks/kafka.js';
export { readKafka } from '../../sources/kafka.js';
export { parseJson } from '../io/json/parse-json.js';
export type { KafkaClient } from '../systems/kafka/internals.js';
export type { KafkaBytes, KafkaMessage } from '../systems/kafka/message.js';
export type { ReadKafkaOptions, ToKafkaOptions } from '../systems/kafka/options.js';
