import { expect, test } from 'vitest';
import { importPeer } from '../../../lib/base/import-peer.js';

test('a missing package is named, with who needs it and the command that installs it', async () => {
  const name = 'rx-sluice-missing-peer';
  await expect(importPeer('NATS', name, () => import(name))).rejects.toThrow(
    `NATS needs a package that is not installed. Run: npm install ${name}`,
  );
});

test("a package's own error passes through", async () => {
  const error = new SyntaxError('broken');
  await expect(importPeer('NATS', 'any', () => Promise.reject(error))).rejects.toBe(error);
});
