import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { hasEnded, type Frame } from '../model/frame.js';
import { withHistory, type SeenRun } from './history.js';
import { Notice } from './parts.js';
import { RunView } from './run-view.js';
import { SchedulerView } from './scheduler-view.js';
import { follow, tokenStore, type Contact } from './server.js';

const WORDS: Record<Contact, readonly [badge: string, notice: string]> = {
  connecting: ['Connecting…', ''],
  live: ['Live', ''],
  lost: ['Reconnecting…', 'The connection is lost, so these figures are stale. Trying again…'],
  closed: [
    'Closed',
    'The monitor has closed. These are its last figures, until it is started again.',
  ],
  locked: ['Locked', 'This monitor needs its token.'],
};

export interface ServerState extends Pick<Frame, 'extension' | 'isReadOnly'> {
  readonly isLive: boolean;
  readonly token: string | undefined;
}

/** What another app adds to the page. */
export interface PageExtension {
  readonly nav?: VNode;
  /** Shown in place of the runs. */
  readonly view?: VNode;
  /** Why `view` is stale although the server answers, in a word or two. It replaces "Live". */
  readonly trouble?: string;
}

const fragment = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

/** By its name, which is kept in the URL, so that a reload and a restart find it again. */
function useChosenRun(): [string | null, (name: string) => void] {
  const [name, setName] = useState(() => fragment().get('run'));
  useLayoutEffect(() => {
    addEventListener('hashchange', () => {
      setName((last) => fragment().get('run') ?? last);
    });
  }, []);
  function choose(next: string): void {
    const place = fragment();
    place.set('run', next);
    history.replaceState(null, '', `#${place.toString()}`);
    setName(next);
  }
  return [name, choose];
}

/** The whole page: it follows the server, and shows one of its runs. */
export function MonitorPage({ extend }: { extend?: (state: ServerState) => PageExtension }): VNode {
  const [contact, setContact] = useState<Contact>('connecting');
  const [frame, setFrame] = useState<Frame>();
  const [runs, setRuns] = useState<SeenRun[]>([]);
  const [chosenName, choose] = useChosenRun();
  const chosen = runs.find(({ name }) => name === chosenName) ?? runs[0];
  const [isLive, token] = [contact === 'live', tokenStore.get()];
  const { extension, isReadOnly } = frame ?? {};
  const { nav, view, trouble } = extend?.({ extension, isReadOnly, isLive, token }) ?? {};
  const showsRuns = useRef(true);
  showsRuns.current = !view;

  function onFrame(next: Frame): void {
    // The program was restarted with an extension, which has a page of its own.
    if (next.extension && !extend) location.reload();
    setFrame(next);
    setRuns((seen) => next.runs.map((run) => withHistory(run, seen)));
  }
  function onContact(next: Contact): void {
    setContact((last) => (last === 'closed' && next === 'lost' ? last : next));
    if (next !== 'locked') return;
    setFrame(undefined);
    setRuns([]);
  }
  function connect(): void {
    onContact('connecting');
    void follow({ onFrame, onContact, isWanted: () => showsRuns.current || !document.hidden });
  }
  useLayoutEffect(connect, []);

  const [badge, notice] = WORDS[contact];
  const tabs = runs.map(({ key, name, state, outages }) => (
    <button
      key={key}
      class="tab"
      title={outages.length > 0 ? 'outage' : state}
      data-state={outages.length > 0 ? 'outage' : state}
      aria-current={key === chosen?.key}
      onClick={() => {
        choose(name);
      }}
    >
      {name}
    </button>
  ));
  return (
    <div data-connection={isLive && trouble ? 'lost' : contact}>
      <header class="top">
        <span class="brand">
          <img src="icon.svg" alt="" width="24" height="24" /> Sluice
        </span>
        {nav}
        <nav aria-label="Runs" hidden={!showsRuns.current}>
          {tabs}
        </nav>
        <span id="connection" role="status">
          {(isLive && trouble) || badge}
        </span>
      </header>
      <main>
        <Notice text={contact === 'locked' && token ? 'That token is wrong.' : notice} />
        <SignIn isShown={contact === 'locked'} onToken={connect} />
        <div id="views" hidden={!showsRuns.current}>
          {frame && !chosen && <p class="card muted">No run has started yet.</p>}
          {runs.map((run) => (
            <RunView
              key={run.key}
              run={run}
              hasControls={!isReadOnly && !run.isWatchOnly}
              canChange={isLive && !hasEnded(run)}
              isShown={run === chosen && !view}
            >
              {frame?.scheduler && <SchedulerView {...frame.scheduler} />}
            </RunView>
          ))}
        </div>
        {view}
      </main>
    </div>
  );
}

function SignIn({ isShown, onToken }: { isShown: boolean; onToken: () => void }): VNode {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (isShown) input.current?.focus();
  }, [isShown]);
  function submit(event: Event): void {
    event.preventDefault();
    tokenStore.set(input.current?.value ?? '');
    onToken();
  }
  return (
    <form id="sign-in" class="card" hidden={!isShown} onSubmit={submit}>
      <label>
        Token <input ref={input} type="password" required pattern="[!-~]+" autocomplete="off" />
      </label>
      <button class="primary">Open the monitor</button>
    </form>
  );
}
