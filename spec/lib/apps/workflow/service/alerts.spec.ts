import { warningLog } from '../../../../../lib/base/log.js';
import { json } from 'node:stream/consumers';
import { pull, run } from 'rx-sluice';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkOptions } from '../../../../../lib/base/options.js';
import { alertRules, deliverAlerts } from '../../../../../lib/apps/workflow/service/alerts.js';
import { serve } from '../../../../support/http.js';

const alerts = ['1', '2'].map((id) => ({ id, type: 'failed', workflow: 'flow', instanceId: id }));

/** Answers with each of `statuses`, and from then on with the last. */
async function webhook(...statuses) {
  const posted = [];
  const { url, close } = await serve(async (request, response) => {
    posted.push(await json(request));
    response.writeHead(statuses[posted.length - 1] ?? statuses.at(-1)).end();
  });
  onTestFinished(close);
  return { posted, origin: url, alertWebhook: `${url}/hooks/SECRET?key=SECRET` };
}

async function deliver(options, batch = alerts) {
  const warn = vi.spyOn(process, 'emitWarning').mockReturnValue();
  const ack = vi.fn();
  await run(pull([batch], { ack }).pipe(deliverAlerts(options, warningLog)));
  expect(ack).toHaveBeenCalledOnce();
  return warn.mock.calls.map(([message]) => message);
}

test('each alert goes to the callback and, through an outage, to the webhook', async () => {
  const { posted, alertWebhook } = await webhook(503, 204);
  const onAlert = vi.fn();
  expect(await deliver({ onAlert, alertWebhook })).toEqual([]);
  expect(onAlert.mock.calls).toEqual(alerts.map((alert) => [alert]));
  expect(posted).toHaveLength(3);
  expect(posted.slice(1)).toEqual(expect.arrayContaining(alerts));
});

test('with neither, alerts are only acknowledged', async () => {
  expect(await deliver({})).toEqual([]);
});

test('a callback that throws costs neither the webhook nor the next alert', async () => {
  const { posted, alertWebhook } = await webhook(204);
  const onAlert = vi.fn().mockRejectedValueOnce(new Error('no pager'));
  expect(await deliver({ onAlert, alertWebhook })).toEqual([
    "onAlert failed (no pager), so it missed the 'failed' alert for instance 1 of 'flow'.",
  ]);
  expect([onAlert.mock.calls.length, posted.length]).toEqual([2, 2]);
});

test.each([400, 404])('a webhook that answers %i is logged by its origin only', async (status) => {
  const { origin, alertWebhook } = await webhook(status);
  const onAlert = vi.fn();
  const warnings = await deliver({ onAlert, alertWebhook });
  const warning = expect.stringContaining(`The webhook at ${origin} answered ${status},`);
  expect(warnings).toEqual([warning, warning]);
  expect(warnings.join()).not.toContain('SECRET');
  expect(onAlert).toHaveBeenCalledTimes(2);
});

test('an alert outlasts a long outage of the webhook, which holds up no callback', async () => {
  let [requests, isDown] = [0, true];
  const posted = [];
  const { url, close } = await serve(async (request, response) => {
    requests++;
    if (isDown) return request.socket.destroy();
    // The test's clock may end an attempt halfway, and another then follows.
    posted.push(await json(request).catch(() => undefined));
    response.writeHead(204).end();
  });
  onTestFinished(close);
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'Date'] });
  const onAlert = vi.fn();
  let warnings;
  const options = { onAlert, alertWebhook: `${url}/SECRET` };
  void deliver(options, alerts.slice(0, 1)).then((all) => (warnings = all));
  while (requests < 20 && !warnings) await vi.advanceTimersByTimeAsync(500);
  expect(onAlert).toHaveBeenCalledOnce();
  isDown = false;
  while (!warnings) await vi.advanceTimersByTimeAsync(50);
  expect(posted).toContainEqual(alerts[0]);
  expect(warnings).toEqual([
    `The webhook at ${url} did not answer, so the 'failed' alert for instance 1 of 'flow' waits.`,
  ]);
});

test.each(['hooks.example/SECRET', 'https://me:SECRET@hooks.example/'])(
  'the webhook %s is refused without being quoted',
  (alertWebhook) => {
    expect(() => checkOptions('service', { alertWebhook }, alertRules)).toThrow(
      /^service: alertWebhook takes an http.* but got a string\.$/,
    );
  },
);
