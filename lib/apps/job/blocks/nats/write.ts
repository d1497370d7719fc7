import type { JetStreamClient } from '@nats-io/jetstream';
import { defer } from 'rxjs';
import { toJetStream } from '../../../../../sinks/jetstream.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import type { ExpressionSource } from '../../../../config/expressions/schema.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { toJson } from '../../../../io/json/to-json.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { withoutMessageId } from '../shared/message-ids.js';
import { jetStreamOf } from './client.js';
import type { WriteOptions } from './options.js';

export async function planWrite(options: WriteOptions, context: BlockContext): Promise<WriterPlan> {
  // The sink rejects a record for which an expression fails, or gives anything but text.
  async function compile(source: ExpressionSource, option: string) {
    const expression = await compileExpression(source, context, [option, 'expression']);
    return (record: JobRecord) => expression.one(record) as string;
  }

  const connect = jetStreamOf(options.connection, context);
  const { subject, message_id: id } = options;
  const message = {
    subject: typeof subject === 'string' ? subject : await compile(subject, 'subject'),
    messageId: id && (await compile(id, 'message_id')),
    encode: (record: JobRecord) => toJson(withoutMessageId(record)),
  };
  let js: JetStreamClient;
  return {
    async open() {
      js = await connect();
    },
    // The pipe is built before there is a client.
    write: (settings) => (source) =>
      defer(() => source.pipe(toJetStream<JobRecord[]>(js, { ...settings, ...message }))),
  };
}
