import type { Log } from '../../../base/log.js';
import type { Outage } from '../../../base/outage.js';
import type { Path } from '../../../config/documents/tree.js';
import type { ConnectionSettings } from '../connections/schema.js';

type ConnectionOf<Type> = Extract<ConnectionSettings, { type: Type }>;

/** Within the project, for what a job remembers between runs. */
export const STORE_FOLDER = '.sluice';

/** What a block knows of its job. It is plain data, so that it can go to a worker. */
export interface JobFacts {
  /** As in `a.b` for `jobs/a/b.dy.yaml`. */
  readonly name: string;
  /** The absolute path of the job file. */
  readonly file: string;
  /** The project's folder, or that of a job file outside any project. */
  readonly dir: string;
  /** Where relative `file` options begin. */
  readonly dataDir: string;
  /** The job mentions `__$$msg_id`. If not, sources save the time that setting it takes. */
  readonly usesMessageIds: boolean;
  /** It has an `http.write`, which tells a server when a broker's message has come again. */
  readonly usesOrigins?: boolean;
  /** The connections that the job names, with their substitutions made. */
  readonly connections: Readonly<Record<string, ConnectionSettings>>;
}

/** What a block is given for one run. */
export interface BlockContext {
  readonly job: JobFacts;
  /** The step's `id`, or else what it `uses`. */
  readonly label: string;
  /** In a preview, a source must acknowledge, claim and store nothing. */
  readonly purpose: 'run' | 'preview' | 'dead-letter';
  /** For a step: it will not be given again what an earlier run finished. */
  readonly inputResumes?: boolean;
  /** For a writer: the input has an end, and no later step reads what it has written. */
  readonly mayWriteLate?: boolean;
  readonly log: Log;
  /** Give it to `retrying`, which then logs an outage, and waits it out if the input is endless. */
  readonly outage: Outage;
  /** Throws an error that points to `path` within the block's `with`. */
  readonly refuse: (path: Path, problem: string) => never;
  /** The settings that the option `connection` names. Refuses those of another type. */
  readonly connection: <Type extends ConnectionSettings['type']>(
    name: string,
    ...types: Type[]
  ) => ConnectionOf<Type>;
  /** Opens a client or the like once for each `key` in the job, and closes it when the job ends. */
  readonly resource: <R>(
    key: string,
    open: () => R | Promise<R>,
    close: (resource: R) => unknown,
  ) => Promise<R>;
}
