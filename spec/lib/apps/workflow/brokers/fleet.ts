import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { onTestFinished } from 'vitest';

const ROLES = { s1: 'service', s2: 'service', w1: 'worker', w2: 'worker' };

/** Two services and two workers as processes, called s1, s2, w1 and w2. */
export function startFleet(settings) {
  const machines = {};
  const answers = new EventEmitter();
  let calls = 0;
  let onJob = () => undefined;
  let fail;
  const failed = new Promise((_, reject) => (fail = reject));
  const unlessFailed = (promise) => Promise.race([promise, failed]);

  function launch(name) {
    const argument = JSON.stringify({ ...settings, role: ROLES[name] });
    const child = fork(new URL('machine.js', import.meta.url), [argument]);
    machines[name] = { child, ready: once(child, 'message') };
    child.on('exit', () => child.killed || fail(new Error(`${name} has ended by itself.`)));
    child.on('message', ({ id, value, job }) => {
      if (!job) return answers.emit(id, value);
      onJob();
      if (!child.killed) child.send({ job }, () => undefined);
    });
  }

  Object.keys(ROLES).forEach(launch);
  onTestFinished(() => Object.values(machines).forEach(({ child }) => child.kill('SIGKILL')));

  return {
    ready: () => unlessFailed(Promise.all(Object.values(machines).map(({ ready }) => ready))),
    /** Calls a method of the services in turn. */
    async call(method, ...args) {
      const id = `${++calls}`;
      machines[calls % 2 ? 's1' : 's2'].child.send({ id, method, args });
      return (await unlessFailed(once(answers, id)))[0];
    },
    /** Calls `strike` in the middle of the job that is the `count`th to run from now. */
    atJob: (count, strike) =>
      unlessFailed(new Promise((resolve) => (onJob = () => --count === 0 && resolve(strike())))),
    killAndRestart(name) {
      machines[name].child.kill('SIGKILL');
      launch(name);
    },
  };
}
