import { defineBlock } from '../../model/block.js';
import { warnOfStrayOptions } from '../shared/stray-options.js';
import { receiverSchema, writeSchema } from './options.js';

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
    '429 and 5xx are outages, and 401 or 403 fails the job.',
  options: writeSchema,
  async plan(options, context) {
    warnOfStrayOptions(options, writeSchema.shape, context);
    return (await import('./write.js')).planWrite(options, context);
  },
});
