// Any client of the package will do, and the type of a record flows from decode to the sink's functions.
import { Admin, Consumer, Producer } from '@platformatic/kafka';
import { sink } from 'rx-sluice';
import { readKafka, toKafka } from 'rx-sluice/kafka';

const cluster = { clientId: 'c', bootstrapBrokers: ['127.0.0.1:1'] };
const consumer = new Consumer({ ...cluster, groupId: 'g' });

readKafka(consumer, { topic: 'a' }).pipe(
  toKafka(new Producer(cluster), {
    topic: ({ topic }) => `${topic}-copy`,
    key: ({ key }) => key,
    encode: ({ value }) => value,
    headers: ({ headers }) => headers,
    timestamp: ({ timestamp }) => timestamp,
  }),
);

readKafka(new Admin(cluster), {
  topic: ['a', 'b'],
  group: 'g',
  decode: ({ offset }) => Promise.resolve({ id: offset }),
}).pipe(
  toKafka(consumer, { topic: 'c', key: ({ id }) => id }),
  sink((records) => records[0]?.id.toFixed()),
);

// @ts-expect-error: a tombstone has no value.
readKafka(consumer, { topic: 'a', decode: ({ value }) => value.toString() });

// @ts-expect-error: the options of a client are no client.
readKafka(cluster, { topic: 'a' });
