import { sleep } from '../../../base/clock.js';
import { withDeadline } from '../../../base/deadline.js';
import { ACCESS_HEADER, EVERY_MS, POLL_HEADER, type Frame, type RunFrame } from '../model/frame.js';

const RETRY_MS = 1000;
/** Figures come twice a second, so a longer silence means that they are stale. */
const SILENCE_MS = 5000;

export type Contact = 'connecting' | 'live' | 'lost' | 'closed' | 'locked';

interface Follower {
  readonly onFrame: (frame: Frame) => void;
  readonly onContact: (contact: Contact) => void;
  /** While this is false, the stream is given up: a browser has only six for all tabs of a site. */
  readonly isWanted: () => boolean;
}

// A header, unlike a cookie, is never sent on behalf of another site.
export const tokenStore = {
  get: (): string | undefined => sessionStorage.getItem('token') ?? undefined,
  set(token: string): void {
    sessionStorage.setItem('token', token);
  },
};

function credentials(): Record<string, string> {
  const token = tokenStore.get();
  return token === undefined ? {} : { authorization: `Bearer ${token}` };
}

/** Asks for a change. Gives the reason if it was refused, and else ''. */
export async function send(
  path: 'tune' | 'pause' | 'resume' | 'drain',
  { id: run, name }: Pick<RunFrame, 'id' | 'name'>,
  details?: object,
): Promise<string> {
  const headers = { ...credentials(), 'content-type': 'application/json' };
  const body = JSON.stringify({ run, name, ...details });
  try {
    const response = await fetch(path, { method: 'POST', headers, body });
    const { error = '' } = (await response.json()) as { error?: string };
    return error;
  } catch {
    return 'The monitor could not be reached.';
  }
}

/** Follows the event stream, through lost connections and restarts, until it needs a token. */
export async function follow(follower: Follower): Promise<void> {
  for (;;) {
    while (!follower.isWanted()) await visibilityChange();
    const ending = await readStream(follower).catch(() => 'lost' as const);
    if (ending === 'unwanted') continue;
    if (ending === 'polled') {
      await sleep(EVERY_MS);
      continue;
    }
    follower.onContact(ending);
    if (ending === 'locked') return;
    await sleep(RETRY_MS);
  }
}

const visibilityChange = (): Promise<unknown> =>
  new Promise((resolve) => {
    document.addEventListener('visibilitychange', resolve, { once: true });
  });

async function readStream(follower: Follower): Promise<Contact | 'unwanted' | 'polled'> {
  const { onFrame, onContact, isWanted } = follower;
  const stop = new AbortController();
  const inTime = <T>(work: Promise<T>) => withDeadline(() => work, { timeoutMs: SILENCE_MS });
  try {
    const headers = { ...credentials(), [POLL_HEADER]: 'yes' };
    const response = await inTime(fetch('events', { headers, signal: stop.signal }));
    if (response.status === 401) return 'locked';
    if (!response.ok || !response.body) return 'lost';
    const isReadOnly = response.headers.get(ACCESS_HEADER) === 'read';
    let rest = '';
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await inTime(reader.read())).done;) {
      const lines = (rest + chunk.value).split('\n');
      rest = lines.pop() ?? '';
      // Lines that piled up in the network's buffers are not worth drawing.
      const latest = lines.at(-1);
      if (latest === undefined) continue;
      const frame = JSON.parse(latest) as Frame;
      onContact('live');
      onFrame({ ...frame, isReadOnly });
      // What an extension shows outlives its server, so its figures are not the last.
      if (frame.isLast) return frame.extension ? 'lost' : 'closed';
      if (!isWanted()) return 'unwanted';
    }
    return response.headers.has(POLL_HEADER) ? 'polled' : 'lost';
  } finally {
    stop.abort();
  }
}
