import * as z from 'zod';
import { expect, test } from 'vitest';
import { option, optionName, settingsOf } from '../../../lib/base/description.js';
import {
  callable,
  distinct,
  either,
  flag,
  oneOf,
  required,
  text,
  whole,
} from '../../../lib/base/options.js';
import { fromYaml, yamlFields } from '../../../lib/config/documents/described.js';

const description = {
  queueName: option(required(text), 'Where to read.', { yaml: 'queue' }),
  pageSize: option(either(whole(1, 50), oneOf(null)), 'From `queueName`.', {
    default: 10,
    yaml: 'page_size',
  }),
  tags: option(distinct(text, 'different names'), 'Filters.', { yaml: 'tags' }),
  isQuick: option(flag, 'Hurries.', { default: false }),
  onPage: option(callable, 'Is told.'),
};
const schema = z.strictObject(yamlFields(description));

test('a default fills in only what is missing or undefined', () => {
  const given = { queueName: 'q', pageSize: null, isQuick: undefined };
  expect(settingsOf('read', given, description)).toEqual({ ...given, isQuick: false });
});

test('a wrong, a missing and an unknown option are refused', () => {
  const check = (options) => () => settingsOf('read', options, description);
  expect(check({ queueName: 'q', pageSize: 51 })).toThrow(
    'pageSize takes a whole number from 1 to 50',
  );
  expect(check({})).toThrow('queueName takes a non-empty string');
  expect(check({ queueName: 'q', page_size: 1 })).toThrow('there is no option page_size');
});

test('a document takes the options that have a key, by the same rules', () => {
  expect(schema.parse({ queue: 'q' })).toEqual({ queue: 'q', page_size: 10 });
  const wrong = [{}, { queue: '' }, { queue: 'q', page_size: 51 }, { queue: 'q', isQuick: true }];
  expect(wrong.filter((one) => schema.safeParse(one).success)).toEqual([]);
  const { error } = schema.safeParse({ queue: 'q', tags: ['a', 'a'] });
  expect(error.issues).toMatchObject([{ path: ['tags'], message: 'takes different names' }]);
});

test('the JSON Schema has the range, the default, and the meaning in its own keys', () => {
  expect(z.toJSONSchema(schema, { io: 'input' }).properties.page_size).toMatchObject({
    anyOf: [{ type: 'integer', minimum: 1, maximum: 50 }, { type: 'null' }],
    default: 10,
    description: 'From `queue`.',
  });
});

test('an error names an option as its user spelt it', () => {
  const fromJob = { ...fromYaml(description, schema.parse({ queue: 'q' })) };
  const nameIn = (options) => optionName(settingsOf('read', options, description), 'pageSize');
  expect([nameIn(fromJob), nameIn({ queueName: 'q' })]).toEqual(['page_size', 'pageSize']);
});
