// A source for Azure Event Hubs.
export { readEventHub } from '../../sources/event-hub.js';
export type { HubEvent } from '../systems/event-hubs/event.js';
export type { ReadEventHubOptions } from '../systems/event-hubs/options.js';
