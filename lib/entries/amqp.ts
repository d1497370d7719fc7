// RabbitMQ: a source and a sink.
export { toAmqp } from '../../sinks/amqp.js';
export { readAmqp } from '../../sources/amqp.js';
export { parseJson } from '../io/json/parse-json.js';
export type { AmqpMessage, AmqpProperties } from '../systems/amqp/message.js';
export type { ReadAmqpOptions, ToAmqpOptions } from '../systems/amqp/options.js';
