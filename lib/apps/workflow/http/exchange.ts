// One request and its answer. This also runs in the workflows' page, so it uses nothing of Node.
import { withDeadline } from '../../../base/deadline.js';
import { TimeoutError } from '../../../base/errors.js';
import { redact } from '../../../base/redact.js';
import { HttpError } from '../../../io/http/http-error.js';
import { retryAfterMs } from '../../../base/retry-after.js';
import { defaultOutcome, summaryOf } from '../../../io/http/outcome.js';
import { send } from '../../../io/http/send.js';
import { placeOf } from '../../../io/http/url.js';
import { WorkflowError } from '../model/errors.js';
import { STATUS_OF_CODE, type ErrorBody } from './protocol.js';

interface ApiRequest {
  readonly url: URL;
  readonly token: string | undefined;
  /** JSON, which makes it a POST. */
  readonly body: string | undefined;
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
}

/**
 * Gives the answer's JSON. Throws a `WorkflowError`, an `HttpError`, a `TimeoutError` or the
 * signal's reason.
 */
export function exchange(request: ApiRequest): Promise<unknown> {
  const { url, token, body, timeoutMs, signal } = request;
  const method = body === undefined ? 'GET' : 'POST';
  const what = `${method} ${placeOf(url)}`;
  const headers = {
    ...(token !== undefined && { authorization: `Bearer ${token}` }),
    ...(body !== undefined && { 'content-type': 'application/json' }),
  };
  const read = (response: Response) => answerIn(response, what, token);
  return withDeadline((over) => send(what, { url, method, headers, body }, over, read), {
    timeoutMs,
    late: () => new TimeoutError(`${what} failed: no answer came in ${timeoutMs} ms.`),
    signals: [signal],
  });
}

async function answerIn(response: Response, what: string, token?: string): Promise<object> {
  const { status, headers } = response;
  const answer = objectIn(await response.text());
  if (status === 200 && answer) return answer;
  const { error, code } = (answer ?? {}) as Partial<ErrorBody>;
  const said = typeof error === 'string' ? error : 'That is not the answer of a workflow service.';
  if (code !== undefined && STATUS_OF_CODE[code] === status) throw new WorkflowError(code, said);
  // A proxy may quote a header.
  const shown = redact(said, [token]);
  throw new HttpError(`${what} answered ${summaryOf(response)}. ${shown}`, {
    outcome: defaultOutcome(status) === 'retry' ? 'retry' : 'fail',
    status,
    retryAfterMs: retryAfterMs(headers),
  });
}

function objectIn(text: string): object | null {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' ? value : null;
  } catch {
    return null;
  }
}
