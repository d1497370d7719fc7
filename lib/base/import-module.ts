/** Imports a user's module, which may be TypeScript. */
export async function importModule(url: string): Promise<unknown> {
  if (/^file:[^?#]*\.[cm]?tsx?($|[?#])/.test(url)) await registerTsx();
  return import(url);
}

/** A thread does not inherit its parent's loader. Without tsx, the types are left to Node. */
async function registerTsx(): Promise<void> {
  const apis = await Promise.all([import('tsx/esm/api'), import('tsx/cjs/api')]).catch(() => []);
  for (const { register } of apis) register();
}
