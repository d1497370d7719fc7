// MQTT: a source and a sink.
export { toMqtt } from '../../sinks/mqtt.js';
export { readMqtt } from '../../sources/mqtt.js';
export { parseJson } from '../io/json/parse-json.js';
export type { MqttMessage, MqttProperties } from '../systems/mqtt/message.js';
export type { ReadMqttOptions, ToMqttOptions } from '../systems/mqtt/options.js';
