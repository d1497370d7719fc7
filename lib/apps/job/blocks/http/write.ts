import { toHttp } from '../../../../../sinks/http.js';
import { fieldPath } from '../../../../config/records/field-path.js';
import { Rejection, type JobRecord } from '../../../../config/records/record.js';
import type { HttpResponse } from '../../../../systems/http/options.js';
import type { WriterPlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { writeAs } from '../shared/write-as.js';
import type { WriteOptions } from './options.js';
import { compileRequests, type RecordRequest } from './request.js';

interface Exchange extends RecordRequest {
  /** With the response in it, once that has come. */
  record: JobRecord;
}

const only = (batch: Exchange[]): Exchange => batch[0] as Exchange;

export async function planWrite(options: WriteOptions, context: BlockContext): Promise<WriterPlan> {
  const connection = context.connection(options.connection, 'http');
  const { method, output, timeout = connection.timeout } = options;
  const requests = await compileRequests(options, connection, context);

  function exchangeOf(record: JobRecord): Exchange | Rejection {
    try {
      return { ...requests.of(record), record };
    } catch (error) {
      return new Rejection(error);
    }
  }

  return {
    writesSingly: true,
    write: (settings) =>
      writeAs<Exchange>(
        settings,
        (records) => records.map(exchangeOf),
        (common) =>
          toHttp<Exchange[]>(requests.fixedUrl ?? ((batch) => only(batch).url), {
            ...common,
            timeoutMs: common.timeoutMs ?? Math.ceil(timeout * 1000),
            method,
            headers: (batch) => only(batch).headers,
            body: method === 'GET' ? null : (batch) => only(batch).body,
            onResponse: output && keeperOf(output),
          }),
        (_, { record }) => record,
      ),
  };
}

function keeperOf(output: NonNullable<WriteOptions['output']>) {
  const [status, headers, body] = [output.status_code, output.headers, output.body].map((path) =>
    path === undefined ? undefined : fieldPath(path),
  );
  return (response: HttpResponse, batch: Exchange[]): void => {
    let { record } = only(batch);
    record = status?.set(record, response.status) ?? record;
    record = headers?.set(record, Object.fromEntries(response.headers)) ?? record;
    only(batch).record = body?.set(record, response.body) ?? record;
  };
}
