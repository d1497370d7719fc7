import type { Observable } from 'rxjs';
import { handlerFor } from '../../../../../sources/http/handler.js';
import { Inbox } from '../../../../../sources/http/inbox.js';
import { settingsOf, type ReceiveHttpOptions } from '../../../../../sources/http/options.js';
import { receiveHttp } from '../../../../../sources/http/receive-http.js';
import { pull } from '../../../../../sources/pull.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { listen, type HttpAddress } from '../../../../io/http/listen.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { messageIds, rowCounter } from '../shared/message-ids.js';
import type { ReceiverOptions } from './options.js';

export function planReceiver(options: ReceiverOptions, context: BlockContext): SourcePlan {
  const { host, port, path, token } = options;
  const settings = {
    ...{ host, port, path, token },
    maxBodyBytes: options.max_body_bytes,
    batchSize: options.batch_size,
    flushMs: options.flush_ms,
    onListening: ({ url }: HttpAddress) => {
      context.log.info(`${context.label} is listening on ${url}`);
    },
  };
  const source = context.purpose === 'preview' ? overhear : receiveHttp<JobRecord>;
  return {
    resumes: true,
    read: (reading) => source({ ...settings, ...reading }).pipe(messageIds(context, rowCounter())),
  };
}

/** Emits what is sent to it, but tells every sender to try again. */
function overhear(
  options: ReceiveHttpOptions & { readonly name: string; readonly port: number },
): Observable<JobRecord[]> {
  const { name, path = '', onListening, onError } = options;
  const settings = settingsOf(options);
  return pull(
    async function* (signal) {
      const inbox = new Inbox(settings);
      const handler = handlerFor(settings, () => inbox);
      const { address, close } = await listen(name, options, handler);
      signal.addEventListener('abort', inbox.close.bind(inbox));
      try {
        if (signal.aborted) return;
        onListening?.({ ...address, url: address.url + path });
        for await (const post of inbox.posts()) {
          inbox.settle(post, false);
          for (const reject of post.rejects) {
            if (typeof onError === 'function')
              await onError({ ...reject, stage: name, attempts: 1 });
          }
          if (post.records.length > 0) yield [...post.records];
        }
      } finally {
        await close();
      }
    },
    { name },
  );
}
