// What the user's `fetch` gives, as a page and its records.
import { messageOf, SluiceError } from '../../base/errors.js';
import { describe } from '../../base/options.js';
import { retryAfterMs } from '../../base/retry-after.js';
import { HttpError } from '../http/http-error.js';
import { defaultOutcome, noAnswer, summaryOf } from '../http/outcome.js';
import { parseJson } from '../json/parse-json.js';
import { RECORD_FIELDS } from './options.js';

const MOST_PAGE_BYTES = 256 * 2 ** 20;

/** A page is not what `paginate` was told, or its checkpoint cannot be read. */
export class PageError extends SluiceError {
  override name = 'PageError';
}

/** Checks the status, and reads the body as JSON with every digit kept. */
export async function bodyOf(what: string, response: Response): Promise<unknown> {
  const { ok, status, headers } = response;
  if (!ok) {
    await response.body?.cancel().catch(() => undefined);
    throw new HttpError(`${what} answered ${summaryOf(response)}.`, {
      outcome: defaultOutcome(status) === 'retry' ? 'retry' : 'fail',
      status,
      retryAfterMs: retryAfterMs(headers),
    });
  }
  if (status === 204) return [];
  const bytes = await bytesOf(what, response);
  // Only now, since every program loads this file.
  const { charsetOf, decoded } = await import('../http/content-type.js');
  try {
    return parseJson(decoded(bytes, charsetOf(headers.get('content-type')), true));
  } catch (error) {
    // A syntax error would quote the body.
    const reason = error instanceof SyntaxError ? '' : `: ${messageOf(error)}`;
    const type = describe(headers.get('content-type'));
    throw new PageError(`${what} has the type ${type}, and cannot be read as JSON${reason}.`);
  }
}

async function bytesOf(what: string, { body }: Response): Promise<Uint8Array> {
  let size = 0;
  const bounded = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output) {
      if ((size += chunk.length) <= MOST_PAGE_BYTES) output.enqueue(chunk);
      else output.error(new PageError(`${what} is over 256 MiB. Ask for smaller pages.`));
    },
  });
  try {
    return new Uint8Array(await new Response(body?.pipeThrough(bounded)).arrayBuffer());
  } catch (error) {
    throw error instanceof TypeError ? noAnswer(what, error) : error;
  }
}

export function recordsIn(
  what: string,
  page: unknown,
  given: ((page: never) => unknown) | undefined,
  option: string,
): readonly unknown[] {
  const fields = Object(page) as Record<string, unknown>;
  const found = given ? [given(page as never)] : [page, ...RECORD_FIELDS.map((key) => fields[key])];
  const [records, other] = found.filter((one) => Array.isArray(one));
  if (records && !other) return records;
  const problem = given
    ? `has no array where ${option} looks, but ${describe(found[0])}`
    : `is no array, and has no one array under ${RECORD_FIELDS.join(', ')}. Set ${option}`;
  throw new PageError(`${what} ${problem}. Its fields are: ${namesIn(page)}.`);
}

const namesIn = (page: unknown): string =>
  (typeof page === 'object' ? Object.keys(page ?? {}) : []).slice(0, 20).map(describe).join(', ') ||
  'none';
