import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { program } from './servers/programs.js';

/** Writes a certificate for 127.0.0.1, which signs itself, and its key. Gives their paths. */
export async function certificateIn(dir) {
  const { path, env } = await program('openssl');
  const [cert, key] = [join(dir, 'cert'), join(dir, 'key')];
  const request =
    'req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync(path, [...request.split(' '), '-out', cert, '-keyout', key], { env, stdio: 'pipe' });
  return { cert, key };
}
