import { messageOf } from '../../../base/errors.js';
import type { Frame } from '../../monitor/frame.js';
import { byId, el, set, setChildren, setText } from '../../monitor/page/dom.js';
import { tokenStore } from '../../monitor/page/server.js';
import { remoteApi } from '../http/remote-api.js';
import { auditView } from './audit-trail.js';
import { InstanceView } from './instance-view.js';
import { overview } from './overview.js';
import { here, hrefOf, type Place } from './place.js';
import { Poller } from './poller.js';
import type { Session, View } from './view.js';
import { workersView } from './workers-view.js';
import { WorkflowView } from './workflow-view.js';

const SECTIONS = { workflows: 'Workflows', workers: 'Workers', audit: 'Audit', runs: 'Runs' };
type Section = keyof typeof SECTIONS;

function makeView(session: Session, section: Section, { instance, workflow }: Place): View {
  if (section === 'workers') return workersView(session);
  if (section === 'audit') return auditView(session);
  if (instance) return new InstanceView(session, instance);
  return workflow ? new WorkflowView(session, workflow) : overview(session);
}

/** Shows the view that the URL names, and keeps it fresh. Without workflows, it shows nothing. */
export class WorkflowSite {
  readonly #element = byId('workflows');
  readonly #problem = set(el('p.notice'), { role: 'alert' });
  readonly #poller = new Poller(() => this.#refresh());
  readonly #onMove: () => void;
  #rank: Frame['workflows'];
  #isReachable = false;
  #view: View | undefined;
  #viewKey = '';

  constructor(onMove: () => void) {
    this.#onMove = onMove;
    addEventListener('hashchange', () => {
      this.#move();
    });
  }

  get isShown(): boolean {
    return this.#view !== undefined;
  }

  setRank(rank: Frame['workflows']): void {
    if (rank === this.#rank) return;
    this.#rank = rank;
    this.#move();
  }

  setReachable(isReachable: boolean): void {
    if (isReachable === this.#isReachable) return;
    this.#isReachable = isReachable;
    if (isReachable) this.#move();
    else setText(this.#problem, '');
  }

  #sectionOf({ view = '', workflow, instance }: Place): Section {
    if (!this.#rank) return 'runs';
    if (Object.hasOwn(SECTIONS, view)) return view as Section;
    return this.#rank === 'first' || workflow || instance ? 'workflows' : 'runs';
  }

  #move(): void {
    const place = here();
    const section = this.#sectionOf(place);
    const token = tokenStore.get() ?? undefined;
    const key = JSON.stringify([section, place.instance, place.workflow, token]);
    if (key !== this.#viewKey) {
      this.#viewKey = key;
      // The next round is the retry.
      const api = remoteApi({ url: new URL('.', location.href), token, retry: { attempts: 1 } });
      const session = { api, refresh: this.#poller.now };
      this.#show(section === 'runs' ? undefined : makeView(session, section, place));
    }
    const tabs = Object.entries(SECTIONS).map(([view, name]) =>
      set(el('a.section', name), { href: hrefOf({ view }), ariaCurrent: String(view === section) }),
    );
    byId('sections').hidden = !this.#rank;
    setChildren(byId('sections'), this.#rank ? tabs : []);
    this.#onMove();
    this.#poller.now();
  }

  #show(view: View | undefined): void {
    const hadFocus = this.#element.contains(document.activeElement);
    this.#view = view;
    this.#element.hidden = !view;
    setText(this.#problem, '');
    this.#element.replaceChildren(this.#problem, view ? set(view.element, { hidden: true }) : '');
    if (hadFocus) this.#element.focus({ preventScroll: true });
  }

  async #refresh(): Promise<void> {
    const [view, { hash }] = [this.#view, location];
    if (!view || !this.#isReachable) return;
    const isCurrent = (): boolean =>
      this.#isReachable && view === this.#view && hash === location.hash;
    try {
      const draw = await view.load(here());
      if (!isCurrent()) return;
      view.element.hidden = false;
      draw();
      setText(this.#problem, '');
      document.title = `${view.element.querySelector('h1')?.textContent ?? ''} · Sluice`;
    } catch (error) {
      if (isCurrent()) setText(this.#problem, messageOf(error));
    }
  }
}
