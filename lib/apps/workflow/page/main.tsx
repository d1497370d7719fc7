// The monitor's page, with the view of workflows that the URL names.
import { render, type VNode } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { messageOf } from '../../../base/errors.js';
import {
  MonitorPage,
  Notice,
  type PageExtension,
  type ServerState,
} from '../../monitor/page/index.js';
import { remoteApi } from '../http/remote-api.js';
import type { WorkflowApi } from '../model/api.js';
import type { WorkflowOutage } from '../model/views.js';
import { instanceView } from './instance-view.js';
import { useOutages, wordsFor } from './outages.js';
import { ReadOnly, useKeptFocus } from './parts.js';
import { here, hrefOf, type Place } from './place.js';
import { keepLoading, refresh, type View } from './refreshing.js';
import { auditView, overview, workersView } from './sections.js';
import { workflowView } from './workflow-view.js';

const SECTIONS = { workflows: 'Workflows', workers: 'Workers', audit: 'Audit', runs: 'Runs' };

function sectionOf({ view = '', workflow, instance }: Place, { extension }: ServerState): string {
  if (Object.hasOwn(SECTIONS, view)) return view;
  return extension === 'first' || workflow || instance ? 'workflows' : 'runs';
}

// The next refresh is the retry.
const apiWith = (token: string | undefined): WorkflowApi =>
  remoteApi({ url: new URL('.', location.href), token, retry: { attempts: 1 } });

function viewOf(section: string, { instance, workflow }: Place, api: WorkflowApi): View {
  if (section === 'workers') return () => workersView(api);
  if (section === 'audit') return (place) => auditView(api, place);
  if (instance) return instanceView(api, instance);
  return workflow ? workflowView(api, workflow) : (place) => overview(api, place);
}

interface WorkflowsProps extends ServerState {
  readonly section: string;
  readonly api: WorkflowApi;
  readonly outages: readonly WorkflowOutage[];
}

function Workflows({ section, api, outages, isLive, isReadOnly = false }: WorkflowsProps): VNode {
  const place = here();
  const subject = [section, place.instance, place.workflow, api];
  const view = useMemo(() => viewOf(section, place, api), subject);
  const [loaded, setLoaded] = useState<{ view: View; content: VNode }>();
  const [problem, setProblem] = useState('');
  const content = loaded?.view === view && loaded.content;
  const holder = useKeptFocus<HTMLDivElement>();

  useLayoutEffect(() => {
    setProblem('');
  }, [view, isLive]);
  useLayoutEffect(() => {
    if (!isLive) return;
    let isCurrent = true;
    keepLoading(async () => {
      const [answer] = await Promise.allSettled([view(place)]);
      if (!isCurrent) return;
      if (answer.status === 'fulfilled') setLoaded({ view, content: answer.value });
      setProblem(answer.status === 'rejected' ? messageOf(answer.reason) : '');
    });
    return () => {
      isCurrent = false;
      keepLoading(undefined);
    };
  }, [view, isLive, location.hash]);
  useLayoutEffect(() => {
    const heading = holder.current?.querySelector('h1');
    if (heading) document.title = `${heading.textContent} · Sluice`;
  }, [content]);

  return (
    <div id="workflows" tabIndex={-1} ref={holder}>
      {outages.length > 0 && <Notice text={outages.map(wordsFor).join(' ')} />}
      <Notice text={outages.some(({ of }) => of === 'database') ? '' : problem} />
      {isLive && !content && !problem && <p class="muted">Loading…</p>}
      <ReadOnly.Provider value={isReadOnly}>{content}</ReadOnly.Provider>
    </div>
  );
}

function useWorkflows(server: ServerState): PageExtension {
  const api = useMemo(() => apiWith(server.token), [server.token]);
  const outages = useOutages(server.isLive && server.extension ? api : undefined);
  if (!server.extension) return {};
  const section = sectionOf(here(), server);
  const nav = (
    <nav id="sections" aria-label="Sections">
      {Object.entries(SECTIONS).map(([view, name]) => (
        <a class="section" href={hrefOf({ view })} aria-current={view === section}>
          {name}
        </a>
      ))}
    </nav>
  );
  const trouble = outages[0] && `No ${outages[0].of}`;
  if (section === 'runs') return { nav, trouble };
  return { nav, trouble, view: <Workflows {...server} {...{ section, api, outages }} /> };
}

function draw(): void {
  render(<MonitorPage extend={useWorkflows} />, document.body);
}

addEventListener('hashchange', draw);
document.addEventListener('visibilitychange', refresh);
draw();
