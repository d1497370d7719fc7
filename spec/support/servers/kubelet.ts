import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as wait } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const SLUICE = fileURLToPath(new URL('../../../dist/bin/sluice.js', import.meta.url));
const COMMANDS = { sluice: [SLUICE], node: [] };
const NODE = 'stand-in';
const ROOM = { cpu: '64', memory: '64Gi', pods: '100', 'nvidia.com/gpu': '1' };

const pathOf = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

function statusOf(pod, phase, state, startTime = new Date()) {
  const [{ name, image }] = pod.spec.containers;
  const container = { name, image, imageID: '', ready: false, restartCount: 0, state };
  return { phase, startTime, containerStatuses: [container] };
}

/** As if it had tried for minutes. */
function failedPull(pod) {
  const waiting = { reason: 'ImagePullBackOff', message: 'Back-off pulling image: not found' };
  return statusOf(pod, 'Pending', { waiting }, new Date(Date.now() - 300_000));
}

function runContainer(pod, imageEnv) {
  const [{ command, args = [], env }] = pod.spec.containers;
  const child = spawn(process.execPath, [...COMMANDS[command[0]], ...command.slice(1), ...args], {
    env: { ...imageEnv, ...Object.fromEntries(env.map(({ name, value }) => [name, value])) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const run = { child, log: '', status: statusOf(pod, 'Running', { running: {} }) };
  child.stderr.on('data', (chunk) => (run.log += chunk));
  run.closed = once(child, 'close').then(([code]) => {
    // Nothing here limits memory, so a SIGKILL plays the kernel's part.
    const reason = code === null ? 'OOMKilled' : code === 0 ? 'Completed' : 'Error';
    const message = reason === 'Error' ? run.log.slice(-2048) : undefined;
    const terminated = { exitCode: code ?? 137, reason, message };
    run.status = statusOf(pod, code === 0 ? 'Succeeded' : 'Failed', { terminated });
  });
  return run;
}

/**
 * Stands in for the kubelet of a node with one GPU. It runs a pod's command as a local process, and
 * no container. `images` has the environment of each image that can be pulled.
 */
export async function startKubelet({ api }, images) {
  const node = { metadata: { name: NODE }, status: { capacity: ROOM, allocatable: ROOM } };
  await api('POST', '/api/v1/nodes', node);
  const runs = new Map();

  function begin(pod) {
    const imageEnv = images[pod.spec.containers[0].image];
    const run = imageEnv ? runContainer(pod, imageEnv) : { status: failedPull(pod) };
    runs.set(pod.metadata.uid, Object.assign(run, { pod }));
    return run;
  }

  async function sync(pod) {
    const run = runs.get(pod.metadata.uid) ?? begin(pod);
    const { status } = run;
    if (run.told !== status) await api('PATCH', `${pathOf(pod)}/status`, { status });
    run.told = status;
    if (!pod.metadata.deletionTimestamp || run.isRemoved) return;
    if (status.phase === 'Running') {
      if (!run.child.killed) run.child.kill('SIGTERM');
    } else {
      await api('DELETE', pathOf(pod), { gracePeriodSeconds: 0 });
      run.isRemoved = true;
    }
  }

  let isOn = true;
  const loop = (async () => {
    for (; isOn; await wait(100)) {
      // The API server may be away, or a pod gone. The next round makes up for it.
      const list = await api('GET', `/api/v1/pods?fieldSelector=spec.nodeName=${NODE}`).catch(
        () => ({ items: [] }),
      );
      await Promise.allSettled(list.items.map(sync));
    }
  })();

  return {
    /** The containers that were started in a namespace. */
    runsIn: (namespace) =>
      [...runs.values()].filter((run) => run.child && run.pod.metadata.namespace === namespace),
    async stop() {
      isOn = false;
      await loop;
      for (const { child } of runs.values()) child?.kill('SIGKILL');
      await Promise.all([...runs.values()].map(({ closed }) => closed));
    },
  };
}
