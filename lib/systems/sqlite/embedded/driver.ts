import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  type TransactionSettings,
} from 'kysely';
import { Connection } from './connection.js';
import { Lock } from './lock.js';
import { Session, type Shared } from './session.js';

/** Kysely's driver for libsql. Its own SQLite driver locks out every write during a stream. */
export class EmbeddedDriver implements Driver {
  readonly #path: string;
  readonly #busyTimeoutMs: number;
  #shared: Shared | undefined;

  constructor(path: string, busyTimeoutMs: number) {
    this.#path = path;
    this.#busyTimeoutMs = busyTimeoutMs;
  }

  init(): Promise<void> {
    return Promise.resolve();
  }

  async acquireConnection(): Promise<Session> {
    this.#shared ??= {
      path: this.#path,
      busyTimeoutMs: this.#busyTimeoutMs,
      main: new Connection(this.#path),
      lock: new Lock(this.#busyTimeoutMs),
      readers: new Set(),
      idleReaders: [],
    };
    return Promise.resolve(new Session(this.#shared));
  }

  releaseConnection(session: Session): Promise<void> {
    session.letGo();
    return Promise.resolve();
  }

  beginTransaction(session: Session, { accessMode }: TransactionSettings): Promise<void> {
    // A transaction that reads first cannot wait for the write lock later, so it takes it now.
    return session.begin(accessMode === 'read only' ? 'begin' : 'begin immediate');
  }

  commitTransaction(session: Session): Promise<void> {
    return session.commit();
  }

  rollbackTransaction(session: Session): Promise<void> {
    return session.rollback();
  }

  savepoint(session: DatabaseConnection, name: string): Promise<void> {
    return onSavepoint(session, 'savepoint', name);
  }

  rollbackToSavepoint(session: DatabaseConnection, name: string): Promise<void> {
    return onSavepoint(session, 'rollback to', name);
  }

  releaseSavepoint(session: DatabaseConnection, name: string): Promise<void> {
    return onSavepoint(session, 'release', name);
  }

  async destroy(): Promise<void> {
    if (!this.#shared) return;
    const { main, readers, lock } = this.#shared;
    // Work that has begun may finish, but a transaction that hangs does not keep the file open.
    const isLocked = await lock.acquire().then(
      () => true,
      () => false,
    );
    try {
      for (const reader of readers) reader.close();
      main.checkpoint();
    } finally {
      main.close();
      if (isLocked) lock.release();
    }
  }
}

async function onSavepoint(session: DatabaseConnection, verb: string, name: string): Promise<void> {
  await session.executeQuery(CompiledQuery.raw(`${verb} "${name.replaceAll('"', '""')}"`));
}
