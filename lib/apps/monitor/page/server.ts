import type { Frame } from '../frame.js';

const RETRY_MS = 1000;
/** Figures come twice a second, so a longer silence means that they are stale. */
const SILENCE_MS = 5000;

export type Connection = 'live' | 'lost' | 'closed' | 'locked';

interface Listener {
  readonly onFrame: (frame: Frame) => void;
  readonly onConnection: (connection: Connection) => void;
  /** While this is false, the stream is given up: a browser has only six for all tabs of a site. */
  readonly isWanted: () => boolean;
}

// A header, unlike a cookie, is never sent on behalf of another site.
export const tokenStore = {
  get: (): string | null => sessionStorage.getItem('token'),
  set(token: string): void {
    sessionStorage.setItem('token', token);
  },
};

function credentials(): Record<string, string> {
  const token = tokenStore.get();
  return token === null ? {} : { authorization: `Bearer ${token}` };
}

/** Asks for a change. Gives the reason if it was refused, and else ''. */
export async function send(
  path: 'tune' | 'pause' | 'resume' | 'drain',
  order: object,
): Promise<string> {
  const headers = { ...credentials(), 'content-type': 'application/json' };
  try {
    const response = await fetch(path, { method: 'POST', headers, body: JSON.stringify(order) });
    const { error = '' } = (await response.json()) as { error?: string };
    return error;
  } catch {
    return 'The monitor could not be reached.';
  }
}

/** Follows the event stream, through lost connections, until it ends or needs a token. */
export async function follow(listener: Listener): Promise<void> {
  for (;;) {
    while (!listener.isWanted()) await visibilityChange();
    const ending = await readStream(listener).catch(() => 'lost' as const);
    if (ending === 'unwanted') continue;
    listener.onConnection(ending);
    if (ending !== 'lost') return;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

const visibilityChange = (): Promise<unknown> =>
  new Promise((resolve) => {
    document.addEventListener('visibilitychange', resolve, { once: true });
  });

async function readStream(listener: Listener): Promise<Connection | 'unwanted'> {
  const { onFrame, onConnection, isWanted } = listener;
  const stop = new AbortController();
  const giveUp = (): void => {
    stop.abort();
  };
  let silence = setTimeout(giveUp, SILENCE_MS);
  try {
    const response = await fetch('events', { headers: credentials(), signal: stop.signal });
    if (response.status === 401) return 'locked';
    if (!response.ok || !response.body) return 'lost';
    let rest = '';
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk; !(chunk = await reader.read()).done;) {
      clearTimeout(silence);
      silence = setTimeout(giveUp, SILENCE_MS);
      const lines = (rest + chunk.value).split('\n');
      rest = lines.pop() ?? '';
      // Lines that piled up in the network's buffers are not worth drawing.
      const latest = lines.at(-1);
      if (latest === undefined) continue;
      const frame = JSON.parse(latest) as Frame;
      onConnection('live');
      onFrame(frame);
      // Workflows outlive their server, so it is worth waiting for the next one.
      if (frame.isLast) return frame.workflows ? 'lost' : 'closed';
      if (!isWanted()) return 'unwanted';
    }
    return 'lost';
  } finally {
    clearTimeout(silence);
    giveUp();
  }
}
