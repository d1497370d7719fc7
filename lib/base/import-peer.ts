import { SluiceError } from './errors.js';

/** Loads an optional peer. If it is missing, the error says who needs it and what to install. */
export async function importPeer<Module>(
  needer: string,
  packages: string,
  load: () => Promise<Module>,
): Promise<Module> {
  try {
    return await load();
  } catch (cause) {
    const { code } = (cause ?? {}) as NodeJS.ErrnoException;
    if (code !== 'ERR_MODULE_NOT_FOUND' && code !== 'MODULE_NOT_FOUND') throw cause;
    const problem = `${needer} needs a package that is not installed. Run: npm install ${packages}`;
    throw new SluiceError(problem);
  }
}
