// How `http.read` gets from one page to the next.
import { describe, isObject } from '../../../../base/options.js';
import { compileExpression } from '../../../../config/expressions/compile.js';
import type { JobRecord } from '../../../../config/records/record.js';
import { linksIn } from '../../../../io/http/link-header.js';
import { placeOf } from '../../../../io/http/url.js';
import type { PageFacts } from '../../../../io/paging/options.js';
import { PageError } from '../../../../io/paging/page.js';
import { textOf } from '../../../../systems/http/body.js';
import type { BlockContext } from '../../model/context.js';
import type { ReadOptions } from './options.js';

export interface Answer {
  readonly url: URL;
  readonly headers: Headers;
  readonly body: unknown;
}

export interface Paging {
  readonly givesUrls?: boolean;
  readonly urlAt: (cursor: string | undefined) => URL;
  readonly next: (answer: Answer, facts: PageFacts<string>) => string | undefined;
}

const NEXT_FIELDS = '"@odata.nextLink" || links.next.href || links.next || paging.next || next';
const OTHER_PAGES = ['first', 'prev', 'previous', 'last'];

export async function pagingOf(
  options: ReadOptions,
  first: URL,
  context: BlockContext,
): Promise<Paging> {
  const { next, cursor_parameter: byCursor, page_parameter: byPage } = options;
  const counted = byPage ?? options.offset_parameter;
  if ([next ?? byCursor, byPage, options.offset_parameter].filter(Boolean).length > 1) {
    context.refuse([], 'Give one of next, page_parameter and offset_parameter.');
  }
  if (byCursor && !next) context.refuse(['cursor_parameter'], 'It needs next, to find the cursor.');
  const withParameter = (name: string, value: string | undefined): URL => {
    const url = new URL(first);
    if (value !== undefined) url.searchParams.set(name, value);
    return url;
  };

  if (counted) {
    const start = String(byPage ? options.first_page : 0);
    return {
      urlAt: (cursor = start) => withParameter(counted, cursor),
      next: (_, { cursor = start, count }) =>
        count > 0 ? String(Number(cursor) + (byPage ? 1 : count)) : undefined,
    };
  }
  const source = { expression: next ?? NEXT_FIELDS, language: 'jmespath' } as const;
  const expression = await compileExpression(source, context, ['next']);
  const foundIn = ({ body }: Answer): unknown => expression.one(body as JobRecord) ?? false;
  const endAt = (answer: Answer, { cursor, count }: PageFacts<string>): void => {
    const links = linksIn(answer.headers.get('link'));
    const isOnly = cursor === undefined && !OTHER_PAGES.some((page) => links.has(page));
    if (isOnly) refuseIfMore(answer, count, next !== undefined, context.label);
  };
  if (byCursor) {
    return {
      urlAt: (cursor) => withParameter(byCursor, cursor),
      next(answer, facts) {
        const found = foundIn(answer);
        if (found !== false && found !== '') return textOf(found);
        endAt(answer, facts);
        return undefined;
      },
    };
  }
  return {
    givesUrls: true,
    urlAt: (cursor) => new URL(cursor ?? first),
    next(answer, facts) {
      const linked = next ? undefined : linksIn(answer.headers.get('link')).get('next');
      if (linked) return linkOf(linked, answer.url, context.label);
      const found = foundIn(answer);
      if (found !== false && found !== '')
        return linkOf(urlIn(found, context.label), answer.url, context.label);
      endAt(answer, facts);
      return undefined;
    },
  };
}

/** In a body, a bare word is more likely a cursor than a relative URL. */
function urlIn(found: unknown, label: string): string {
  if (typeof found === 'string' && /^(https?:\/|[/?])/i.test(found)) return found;
  throw new PageError(
    `${label}: a page's next is no URL. If it is a cursor, set next and cursor_parameter.`,
  );
}

/** The connection's headers hold its credentials, so they go to no other server. */
function linkOf(found: string, from: URL, label: string): string {
  if (!URL.canParse(found, from.href))
    throw new PageError(`${label}: the link to the page after ${placeOf(from)} is no valid URL.`);
  const url = new URL(found, from);
  if (url.origin === from.origin) return url.href;
  throw new PageError(
    `${label}: the next page is on another server, at ${placeOf(url).slice(0, 200)}.`,
  );
}

function fieldsIn(value: unknown, depth: number): [string, unknown][] {
  if (depth === 0 || !isObject(value)) return [];
  return Object.entries(value).flatMap((field) => [field, ...fieldsIn(field[1], depth - 1)]);
}

/** Or the job would end well after one page of many. A user's `next` is doubted only for plain words. */
function refuseIfMore({ body }: Answer, count: number, isSure: boolean, label: string): void {
  const saysMore = ([name, value]: [string, unknown]): boolean => {
    if (/^(has_?(more|next)|more$)/i.test(name)) return value === true;
    if (isSure) return false;
    if (/^(total_?pages|page_?count|last_?page)$/i.test(name)) return Number(value) > 1;
    if (/^total(_?(count|items|results|records|elements))?$/i.test(name))
      return Number(value) > count;
    if (/^(offset|cursor|after)$/i.test(name))
      return typeof value === 'string' && value !== '0' && value !== '';
    return /^(next|continuation)/i.test(name) && Boolean(value);
  };
  const [name] = fieldsIn(body, 3).find(saysMore) ?? [];
  if (name === undefined) return;
  throw new PageError(
    `${label}: by its field ${describe(name)}, more pages follow. Say how to get them, with next ` +
      'and cursor_parameter, or with page_parameter or offset_parameter.',
  );
}
