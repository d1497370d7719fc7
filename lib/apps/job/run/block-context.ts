import { describe } from '../../../base/options.js';
import type { BlockContext } from '../model/context.js';

/** Completes a context with the lookup of connections. */
export function blockContext(parts: Omit<BlockContext, 'connection'>): BlockContext {
  const { job, refuse } = parts;
  const connection = (name: string, ...types: string[]): unknown => {
    const settings = Object.hasOwn(job.connections, name) ? job.connections[name] : undefined;
    if (!settings) return refuse(['connection'], `There is no connection ${describe(name)}.`);
    if (types.includes(settings.type)) return settings;
    const needed = `this block needs one of type ${types.join(' or ')}`;
    return refuse(['connection'], `${describe(name)} is of type ${settings.type}, and ${needed}.`);
  };
  return { ...parts, connection: connection as BlockContext['connection'] };
}

/** The clients that a job's blocks have opened. */
export class JobResources {
  readonly #open = new Map<string, Promise<unknown>>();
  readonly #closers: (() => Promise<unknown>)[] = [];

  readonly get = <R>(
    key: string,
    open: () => R | Promise<R>,
    close: (resource: R) => unknown,
  ): Promise<R> => {
    const known = this.#open.get(key) as Promise<R> | undefined;
    if (known) return known;
    const opening = Promise.resolve().then(() => open());
    this.#open.set(key, opening);
    this.#closers.push(() => opening.then(close, () => undefined));
    return opening;
  };

  /** The job's outcome is settled by now, so a failure here is only reported. */
  async close(report: (error: unknown) => void): Promise<void> {
    for (const close of this.#closers.splice(0).reverse()) await close().catch(report);
  }
}
