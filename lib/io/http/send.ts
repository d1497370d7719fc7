// Every outgoing request. This also runs in the workflows' page, so it uses nothing of Node.
import { after } from '../../base/clock.js';
import { noAnswer } from './outcome.js';
import { locationOf } from './url.js';

const MOST_REDIRECTS = 5;
/** Cancelling a body closes its connection, so one that is small and prompt is read to its end. */
const MOST_SKIPPED_BYTES = 128 * 1024;
const LONGEST_SKIP_MS = 100;

export type Outgoing = Pick<RequestInit, 'headers' | 'body'> & {
  readonly url: URL;
  readonly method: string;
};

/**
 * Makes one attempt, and gives what `read` makes of the answer. Throws an `HttpError` that begins
 * with `what` if no whole answer comes.
 */
export async function send<R>(
  what: string,
  request: Outgoing,
  signal: AbortSignal,
  read: (response: Response) => Promise<R>,
): Promise<R> {
  let response: Response | undefined;
  try {
    response = await fetchKeepingMethod(request, signal);
    return await read(response);
  } catch (error) {
    signal.throwIfAborted();
    // It is the only kind that `fetch` throws.
    throw error instanceof TypeError ? noAnswer(what, error) : error;
  } finally {
    if (response) await skipBody(response);
  }
}

// Left alone, `fetch` would repeat a POST as a GET, or take records and headers to another server.
async function fetchKeepingMethod(request: Outgoing, signal: AbortSignal): Promise<Response> {
  const { url: first, ...init } = request;
  for (let url = first, redirects = 0; ; redirects++) {
    const response = await fetch(url, { ...init, signal, redirect: 'manual' });
    const keepsMethod = response.status === 307 || response.status === 308;
    const next = keepsMethod && redirects < MOST_REDIRECTS ? locationOf(response) : undefined;
    if (next?.origin !== first.origin || next.username || next.password) return response;
    await skipBody(response);
    url = next;
  }
}

/** Frees the connection. A body that breaks off changes nothing about the status before it. */
async function skipBody({ body, bodyUsed }: Response): Promise<void> {
  if (!body || bodyUsed) return;
  const reader = (body as ReadableStream<Uint8Array>).getReader();
  const cancel = (): Promise<void> => reader.cancel().catch(() => undefined);
  const timer = after(LONGEST_SKIP_MS, () => void cancel(), { isBackground: true });
  for (let bytes = 0; bytes <= MOST_SKIPPED_BYTES;) {
    const chunk = await reader.read().catch(() => undefined);
    if (!chunk?.value) break;
    bytes += chunk.value.length;
  }
  timer.unsubscribe();
  await cancel();
}
