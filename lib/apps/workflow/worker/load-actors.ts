import { pathToFileURL } from 'node:url';
import { messageOf, OptionError } from '../../../base/errors.js';
import { importModule } from '../../../base/import-module.js';
import { isObject } from '../../../base/options.js';
import type { Actors } from '../model/actor.js';

type Exports = Readonly<Record<string, unknown>>;

/** A path begins in the working folder. */
export const urlOf = (module: URL | string): string =>
  module instanceof URL || module.startsWith('file:') ? String(module) : pathToFileURL(module).href;

/** The functions in a module's export `actors`, or else its default export, or else its exports. */
export async function loadActors(module: URL | string): Promise<Actors> {
  const url = urlOf(module);
  const namespace = await importModule(url).catch((cause: unknown) => {
    throw new OptionError(`The actors in ${url} could not be loaded: ${messageOf(cause)}`, {
      cause,
    });
  });
  const actors = actorsIn(namespace as Exports);
  if (actors) return actors;
  throw new OptionError(`${url} has no actors. Export them as functions, or as one object.`);
}

function actorsIn(exports: Exports): Actors | undefined {
  // The exports of a CommonJS module are the default export of its namespace.
  const inner = [exports.actors, exports.default].find(isObject);
  const found = inner && inner !== exports ? actorsIn(inner) : undefined;
  if (found) return found;
  const functions = Object.entries(exports).filter(([, value]) => typeof value === 'function');
  return functions.length > 0 ? (Object.fromEntries(functions) as Actors) : undefined;
}
