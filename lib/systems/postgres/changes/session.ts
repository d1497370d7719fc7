import type Pg from 'pg';
import { withDeadline } from '../../../base/deadline.js';
import { NoAnswerError } from '../../sql/errors.js';
import { loadPg } from '../connect.js';
import { ODD_STYLES } from '../reading/styles.js';
import { NotYetError } from './errors.js';
import { Link, literal } from './link.js';

const CLOSING_MS = 2000;
const LOCK_CLASS = 0x72_78_73_63;

/** Names a process of the server for good, which its id alone does not. */
const BACKEND = `pid || ' ' || extract(epoch from backend_start)`;

/** Its statements wait for the pipeline. The server gives up only on a reader that has gone. */
function settingsFor(timeoutMs: number): string {
  const seconds = Math.min(Math.ceil(timeoutMs / 4000), 7200);
  return `select set_config(name, wanted, false) from ${ODD_STYLES};
    select set_config(name, wanted, false) from pg_settings join (values
      ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
      ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
      ('default_transaction_isolation', 'read committed'),
      ('wal_sender_timeout', '${Math.ceil(timeoutMs)}'), ('tcp_keepalives_count', '3'),
      ('tcp_keepalives_idle', '${seconds}'), ('tcp_keepalives_interval', '${seconds}')
    ) as own (name, wanted) using (name);
    select ${BACKEND} from pg_stat_activity where pid = pg_backend_pid()`;
}

/**
 * The connections of one attempt to read a slot. They are lost together: the first holds the slot's
 * lock, and a server cannot shut down while another is streaming.
 */
export class Session {
  /** For the catalog and other short statements. */
  control!: Link;
  readonly #links = new Set<Link>();
  #loss: Error | undefined;

  /** `backends` gathers the server's processes of all sessions of one reader. */
  constructor(
    private readonly config: Pg.ClientConfig,
    readonly timeoutMs: number,
    private readonly backends = new Set<string>(),
  ) {}

  async open(): Promise<void> {
    const earlier = [...this.backends];
    this.control = await this.#connect(false);
    if (earlier.length === 0) return;
    // Behind a broken link they would hold the slot until the server notices.
    await this.control.result(`select pg_terminate_backend(pid) from pg_stat_activity
      where ${BACKEND} in (${earlier.map(literal).join()})`);
    for (const backend of earlier) this.backends.delete(backend);
  }

  /** The server has no lock of its own on a slot whose snapshot is being read. */
  async lock(slot: string): Promise<void> {
    const [lock] = await this.control.select<{ isTaken: boolean }>(
      `select pg_try_advisory_lock(${LOCK_CLASS}, hashtext(${literal(slot)})) as "isTaken"`,
    );
    if (!lock?.isTaken) throw new NotYetError(`The slot ${slot} is in use by another reader.`);
  }

  replicate(): Promise<Link> {
    return this.#connect(true);
  }

  throwIfLost(): void {
    if (this.#loss) throw this.#loss;
  }

  readonly hangUp = (error: Error = new NoAnswerError('The connection is closed.')): void => {
    this.#loss ??= error;
    for (const link of this.#links) link.hangUp(error);
  };

  /** Once this is over, the slot is free, unless the server is out of reach. */
  async close(): Promise<void> {
    const closeAll = () => Promise.all([...this.#links].map((link) => link.close()));
    await this.briefly(closeAll);
    this.hangUp();
  }

  /** For work that a run's end should not wait long for, and can do without. */
  briefly<T>(work: () => Promise<T>): Promise<T | undefined> {
    return withDeadline(work, { timeoutMs: CLOSING_MS }).catch(() => undefined);
  }

  async #connect(isReplication: boolean): Promise<Link> {
    const { config, timeoutMs } = this;
    const pg = await loadPg();
    this.throwIfLost();
    const own = { query_timeout: undefined, pipeline: false, keepAlive: true };
    const replication = isReplication ? 'database' : undefined;
    // A pool's options hide their password from a spread.
    const whole = { ...config, password: config.password, ...own, replication };
    const client = new pg.Client(whole);
    let backend = '';
    const isAtWork = isReplication ? () => this.#isAtWork(backend) : undefined;
    const link = new Link(client, { timeoutMs, onLost: this.hangUp, isAtWork });
    this.#links.add(link);
    await link.wait(client.connect());
    backend = (await link.result(settingsFor(timeoutMs))).rows[0]?.[0] ?? '';
    this.backends.add(backend);
    return link;
  }

  /** A new slot waits for open transactions, and a snapshot may have to be sorted. */
  async #isAtWork(backend: string): Promise<boolean> {
    const found = await this.control.select(`select from pg_stat_activity
      where ${BACKEND} = ${literal(backend)} and state = 'active'
        and wait_event_type is distinct from 'Client' and wait_event_type is distinct from 'Activity'`);
    return found.length > 0;
  }
}
