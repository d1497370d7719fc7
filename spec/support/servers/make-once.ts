import { existsSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as wait } from 'node:timers/promises';

/** The lock is a link to its holder's process id, since a link is made whole in one step. */
function take(lock) {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
  }
  try {
    process.kill(Number(readlinkSync(lock)), 0);
  } catch (error) {
    if (error.code === 'ESRCH') rmSync(lock, { force: true });
  }
  return false;
}

/**
 * Makes `folder` unless it exists. `make(draft)` creates it under another name, so nobody sees a
 * part of it. Of the processes that name the same `lock`, one works at a time.
 */
export async function makeOnce(folder, make, lock = `${folder}.lock`) {
  mkdirSync(dirname(folder), { recursive: true });
  for (; !existsSync(folder); await wait(100)) {
    if (!take(lock)) continue;
    const draft = `${folder}.draft`;
    const discardDraft = () => rmSync(draft, { recursive: true, force: true });
    try {
      if (existsSync(folder)) return;
      discardDraft();
      await make(draft);
      return renameSync(draft, folder);
    } finally {
      discardDraft();
      rmSync(lock, { force: true });
    }
  }
}
