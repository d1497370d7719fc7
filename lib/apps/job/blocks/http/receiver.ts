import type { Observable } from 'rxjs';
import { receiveHttp } from '../../../../../sources/http.js';
import { pull } from '../../../../../sources/pull.js';
import { fromYaml } from '../../../../config/documents/described.js';
import type { JobRecord } from '../../../../config/records/record.js';
import type { SourceContext } from '../../../../io/connector/source.js';
import type { HttpAddress } from '../../../../io/http/listen.js';
import { openFeed } from '../../../../systems/http/feed.js';
import {
  receiveOptions,
  receiverSettings,
  type ReceiveHttpOptions,
} from '../../../../systems/http/options.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { messageIds, rowCounter } from '../shared/message-ids.js';
import type { ReceiverOptions } from './options.js';

export function planReceiver(options: ReceiverOptions, context: BlockContext): SourcePlan {
  const settings = {
    ...fromYaml(receiveOptions, options),
    port: options.port,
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
function overhear(options: ReceiveHttpOptions & { name: string }): Observable<JobRecord[]> {
  const { name } = options;
  const reject: SourceContext['reject'] = async (value, error, onError) => {
    if (typeof onError === 'function') await onError({ value, error, stage: name, attempts: 1 });
  };
  async function* read(signal: AbortSignal): AsyncGenerator<JobRecord[]> {
    const storeless = { hasStore: () => false, checkId: () => undefined };
    const context = { name, reject, wanted: () => Infinity, ...storeless };
    const feed = openFeed(receiverSettings(options), context);
    try {
      for await (const post of feed.read(signal)) {
        await feed.nack?.(post);
        if (post.records.length > 0) yield [...post.records];
      }
    } finally {
      await feed.close?.();
    }
  }
  return pull(read, { name });
}
