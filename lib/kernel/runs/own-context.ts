/** Does `work` in the `AsyncLocalStorage` context in which it was made. */
export type InContext = (work: () => void) => void;

// Not by an import, which a browser's bundle could not follow.
const { process: node } = globalThis as { process?: Partial<NodeJS.Process> };
const Resource = node?.getBuiltinModule?.('node:async_hooks').AsyncResource;

/**
 * One record's end starts the next, so a context that came in with one would stay for all the others.
 * Wherever foreign code sets a run to work, the run goes back to its own.
 */
export function presentContext(): InContext {
  const resource = Resource && new Resource('SluiceRun');
  return (work) => {
    if (resource) resource.runInAsyncScope(work);
    else work();
  };
}
