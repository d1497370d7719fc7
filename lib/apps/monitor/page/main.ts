import { WorkflowSite } from '../../workflow/page/site.js';
import type { Frame } from '../frame.js';
import { byId, setText } from './dom.js';
import { RunView } from './run-view.js';
import { SchedulerView } from './scheduler-view.js';
import { follow, tokenStore, type Connection } from './server.js';

const WORDS: Record<Connection, readonly [badge: string, notice: string]> = {
  live: ['Live', ''],
  lost: ['Reconnecting…', 'The connection is lost, so these figures are stale. Trying again…'],
  closed: ['Closed', 'The monitor has closed. These are its last figures.'],
  locked: ['Locked', 'This monitor needs its token.'],
};

const views = new Map<number, RunView>();
const scheduler = new SchedulerView();
const workflows = new WorkflowSite(() => {
  choose(chosen);
});
const listener = { onFrame, onConnection, isWanted: () => !(document.hidden && workflows.isShown) };
let chosen: RunView | undefined;

function choose(view: RunView | undefined): void {
  chosen = view;
  byId('runs').hidden = byId('views').hidden = workflows.isShown;
  for (const each of views.values()) each.setShown(each === view && !workflows.isShown);
  view?.aside.append(scheduler.element);
}

function onFrame(frame: Frame): void {
  workflows.setRank(frame.workflows);
  for (const [id, view] of views) {
    if (frame.runs.some((run) => run.id === id && view.isContinuedBy(run))) continue;
    views.delete(id);
    view.remove();
    if (view === chosen) chosen = undefined;
  }
  for (const run of frame.runs) {
    let view = views.get(run.id);
    if (!view) {
      views.set(run.id, (view = new RunView(run, choose)));
      byId('runs').append(view.tab);
      byId('views').append(view.element);
    }
    view.update(run);
  }
  if (!chosen) choose([...views.values()][0]);
  byId('no-runs').hidden = views.size > 0;
  scheduler.update(frame.scheduler);
}

function onConnection(connection: Connection): void {
  const [badge, notice] = WORDS[connection];
  const wasRefused = connection === 'locked' && tokenStore.get() !== null;
  document.body.dataset.connection = connection;
  setText(byId('connection'), badge);
  setText(byId('notice'), wasRefused ? 'That token is wrong.' : notice);
  byId('sign-in').hidden = connection !== 'locked';
  if (connection === 'locked') byId('token').focus();
  for (const view of views.values()) view.setReachable(connection === 'live');
  workflows.setReachable(connection === 'live');
}

byId('sign-in').addEventListener('submit', (event) => {
  event.preventDefault();
  tokenStore.set((byId('token') as HTMLInputElement).value);
  byId('sign-in').hidden = true;
  void follow(listener);
});

void follow(listener);
