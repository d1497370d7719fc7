import { defineBlock } from '../../model/block.js';
import { readSchema, receiverSchema, writeSchema } from './options.js';

export const httpReadBlock = defineBlock({
  name: 'http.read',
  kind: 'source',
  summary:
    'Reads the records of a paged JSON API with GET. By default it follows a `Link` header, or a URL ' +
    'in `next`. No answer, 429 and 5xx are outages. With `state`, a job that was cut short resumes.',
  options: readSchema,
  otherNames: { params: 'extra_query_parameters', url: 'endpoint', path: 'endpoint' },
  plan: async (options, context) => (await import('./read.js')).planRead(options, context),
});

export const httpReceiverBlock = defineBlock({
  name: 'http.receiver',
  kind: 'source',
  summary:
    'Takes a JSON object, an array or JSON Lines by POST or PUT, and answers 200 once the records ' +
    'are finished. A sender gets 429 or 503 if it should try again, as it always does in a preview.',
  options: receiverSchema,
  plan: async (options, context) => (await import('./receiver.js')).planReceiver(options, context),
});

export const httpWriteBlock = defineBlock({
  name: 'http.write',
  kind: 'writer',
  summary:
    'Sends a request for each record. A status such as 400 or 422 rejects the record. No answer, ' +
    '429 and 5xx are outages, unless one record gets a 500 while later ones are written. ' +
    '401 or 403 fails the job.',
  options: writeSchema,
  otherNames: {
    body: 'payload',
    data: 'payload',
    json: 'payload',
    params: 'extra_query_parameters',
    url: 'endpoint',
    path: 'endpoint',
  },
  plan: async (options, context) => (await import('./write.js')).planWrite(options, context),
});
