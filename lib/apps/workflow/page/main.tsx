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
import { instanceView } from './instance-view.js';
import { useKeptFocus } from './parts.js';
import { here, hrefOf, type Place } from './place.js';
import { keepLoading, refresh, type View } from './refreshing.js';
import { auditView, overview, workersView } from './sections.js';
import { workflowView } from './workflow-view.js';

const SECTIONS = { workflows: 'Workflows', workers: 'Workers', audit: 'Audit', runs: 'Runs' };

function sectionOf({ view = '', workflow, instance }: Place, { extension }: ServerState): string {
  if (Object.hasOwn(SECTIONS, view)) return view;
  return extension === 'first' || workflow || instance ? 'workflows' : 'runs';
}

function viewOf(section: string, { instance, workflow }: Place, token: string | undefined): View {
  // The next refresh is the retry.
  const api = remoteApi({ url: new URL('.', location.href), token, retry: { attempts: 1 } });
  if (section === 'workers') return () => workersView(api);
  if (section === 'audit') return (place) => auditView(api, place);
  if (instance) return instanceView(api, instance);
  return workflow ? workflowView(api, workflow) : (place) => overview(api, place);
}

function Workflows({ section, isLive, token }: ServerState & { section: string }): VNode {
  const place = here();
  const subject = [section, place.instance, place.workflow, token];
  const view = useMemo(() => viewOf(section, place, token), subject);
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
      <Notice text={problem} />
      {content}
    </div>
  );
}

function extend(server: ServerState): PageExtension {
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
  return section === 'runs' ? { nav } : { nav, view: <Workflows {...server} section={section} /> };
}

function draw(): void {
  render(<MonitorPage extend={extend} />, document.body);
}

addEventListener('hashchange', draw);
document.addEventListener('visibilitychange', refresh);
draw();
