// A source's `id` knows the type of its records.
import type { EventHubConsumerClient } from '@azure/event-hubs';
import type { Consumer } from '@nats-io/jetstream';
import type { Redis } from 'ioredis';
import { readEventHub } from 'rx-sluice/event-hubs';
import { receiveHttp } from 'rx-sluice/http';
import { readJetStream } from 'rx-sluice/nats';
import { readRedisStream } from 'rx-sluice/redis';

declare const redis: Redis;
declare const consumer: Consumer;
declare const hub: EventHubConsumerClient;
const place = { stream: 's', group: 'g' };

readRedisStream(redis, { ...place, id: ({ id }) => id });
readRedisStream(redis, { ...place, decode: ({ id }) => ({ n: id }), id: ({ n }) => n });
readRedisStream(redis, { ...place, id: null });
readJetStream(consumer, { id: ({ sequence }) => sequence });
readJetStream(consumer, { decode: ({ subject }) => ({ n: subject }), id: ({ n }) => n });
readEventHub(hub, { id: ({ offset }) => offset });
readEventHub(hub, { decode: ({ offset }) => ({ n: offset }), id: ({ n }) => n });
receiveHttp({ port: 0, decode: (value) => ({ n: String(value) }), id: ({ n }) => n });
// @ts-expect-error An id is text or a number.
receiveHttp({ port: 0, decode: (value) => ({ n: String(value) }), id: (record) => record });
// @ts-expect-error An entry has no such field.
readRedisStream(redis, { ...place, id: (entry) => entry.n });
