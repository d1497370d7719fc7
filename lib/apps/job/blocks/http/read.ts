import { randomUUID } from 'node:crypto';
import { paginate } from '../../../../../sources/paginate.js';
import { describe } from '../../../../base/options.js';
import { fromYaml } from '../../../../config/documents/described.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { isRecord } from '../../../../config/records/values.js';
import { streamSourceOptions } from '../../../../io/connector/options.js';
import { send } from '../../../../io/http/send.js';
import { placeOf } from '../../../../io/http/url.js';
import { bodyOf, PageError, recordsIn } from '../../../../io/paging/page.js';
import { tagOfRecord } from '../../../../io/paging/position.js';
import type { SourcePlan } from '../../model/block.js';
import type { BlockContext } from '../../model/context.js';
import { messageIds } from '../shared/message-ids.js';
import type { ReadOptions } from './options.js';
import { pagingOf, type Answer } from './paging.js';
import { compileRequests } from './request.js';

export async function planRead(options: ReadOptions, context: BlockContext): Promise<SourcePlan> {
  const connection = context.connection(options.connection, 'http');
  const { label } = context;
  const { records, rate_limit: rate, timeout = connection.timeout } = options;
  const requests = await compileRequests({ ...options, method: 'GET' }, connection, context);
  const { url: first, headers } = requests.of({});
  // A cursor is stored, and these may be secrets. So they are added to each URL only as it is sent.
  const own = [...first.searchParams].filter(([name]) => name in connection.query_parameters);
  const withoutOwn = (given: URL | string): URL => {
    const url = new URL(given);
    for (const [name, value] of own) {
      if (url.searchParams.get(name) === value) url.searchParams.delete(name);
    }
    return url;
  };
  const paging = await pagingOf(options, withoutOwn(first), context);
  const path = records && { expression: records, language: 'jmespath' as const };
  const finder = path ? (await compileExpression(path, context, ['records'])).one : undefined;

  async function get(cursor: string | undefined, signal: AbortSignal): Promise<Answer> {
    const url = paging.urlAt(cursor);
    for (const [name, value] of own) {
      if (!url.searchParams.has(name)) url.searchParams.set(name, value);
    }
    const what = `${label}: GET ${placeOf(url)}`;
    const request = { url, method: 'GET', headers: { accept: 'application/json', ...headers } };
    return send(what, request, signal, async (response) => {
      return { url, headers: response.headers, body: await bodyOf(what, response) };
    });
  }

  let before = { url: '', tag: '' };
  function recordsOf({ url, body }: Answer): readonly JobRecord[] {
    const what = `${label}: a page of ${placeOf(url)}`;
    const found = recordsIn(what, body, finder, 'records');
    const stray = found.findIndex((one) => !isRecord(one));
    if (stray >= 0) {
      const cure = "Make objects of its items with records, as in 'ids[].{id: @}'";
      throw new PageError(`${what} has ${describe(found[stray])} for a record. ${cure}.`);
    }
    const counter = options.page_parameter ?? options.offset_parameter;
    const now = { url: url.href, tag: counter && found.length > 0 ? tagOfRecord(found) : '' };
    if (now.tag && now.tag === before.tag && now.url !== before.url) {
      throw new PageError(`${what} came twice, so the API ignores ${describe(counter)}.`);
    }
    before = now;
    return found as JobRecord[];
  }

  return {
    read: ({ name }) =>
      paginate<Answer, string, JobRecord>({
        ...fromYaml(streamSourceOptions, options),
        name,
        fetch: (cursor, { signal }) => get(cursor, signal),
        records: recordsOf,
        next(answer, facts) {
          const cursor = paging.next(answer, facts);
          return cursor && paging.givesUrls ? withoutOwn(cursor).href : cursor;
        },
        timeoutMs: Math.ceil(timeout * 1000),
        rateLimit: rate && { limit: rate.limit, perMs: rate.per_ms },
      }).pipe(messageIds(context, randomUUID)),
  };
}
