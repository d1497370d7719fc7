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
