import { expect, it, onTestFinished } from 'vitest';
import { acknowledge } from '../../../../lib/systems/nats/message.js';
import { openStream } from '../../../support/nats.js';
import { startNats } from '../../../support/servers/index.js';

it("repeats an acknowledgement by the client's private field didAck, which a first attempt leaves alone", async () => {
  const server = await startNats();
  onTestFinished(server.stop);
  const stream = await openStream(server, [1]);
  onTestFinished(stream.close);
  const message = await stream.consumer.next();
  await acknowledge([message], 1);
  expect(message, 'This client has no didAck: mend message.ts.').toHaveProperty('didAck', true);
  await expect(acknowledge([message], 1)).rejects.toThrow('was not sent');
  await expect(acknowledge([message], 2)).resolves.toBeUndefined();
});
