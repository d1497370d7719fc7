import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { vi } from 'vitest';
import { stringify } from 'yaml';
import { program } from './programs.js';
import { HOST, startServer } from './server.js';

// These programs write pages at once, and no line says that they are ready. The API does.
const HAS_BEGUN = /./;

/** One key serves for TLS, and for signing the tokens of service accounts. */
async function writeCertificate(dir) {
  const { path, env } = await program('openssl');
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', 'key'];
  const names = ['-subj', '/CN=test', '-addext', `subjectAltName=IP:${HOST}`];
  const args = ['req', '-x509', '-out', 'cert', ...key, ...names];
  execFileSync(path, args, { cwd: dir, env, stdio: 'pipe' });
}

function startEtcd() {
  const peer = `http://${HOST}:0`;
  return startServer('etcd', {
    args: (dir, port) => [
      `--data-dir=${dir}`,
      `--listen-client-urls=http://${HOST}:${port}`,
      `--advertise-client-urls=http://${HOST}:${port}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ],
    ready: HAS_BEGUN,
  });
}

function startApiServer(dir, etcd) {
  const [key, cert] = [join(dir, 'key'), join(dir, 'cert')];
  return startServer('kube-apiserver', {
    args: (_, port) => [
      `--etcd-servers=http://${HOST}:${etcd.port}`,
      `--bind-address=${HOST}`,
      `--advertise-address=${HOST}`,
      `--secure-port=${port}`,
      '--endpoint-reconciler-type=none',
      // The cache needs a newer etcd than conda-forge has.
      '--watch-cache=false',
      `--tls-cert-file=${cert}`,
      `--tls-private-key-file=${key}`,
      `--token-auth-file=${join(dir, 'tokens.csv')}`,
      '--authorization-mode=RBAC',
      `--service-account-key-file=${cert}`,
      `--service-account-signing-key-file=${key}`,
      `--service-account-issuer=https://${HOST}:${port}`,
      '--service-cluster-ip-range=10.0.0.0/24',
      '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
    ],
    ready: HAS_BEGUN,
  });
}

/** Calls the API as its administrator. It rejects unless the status is 2xx. */
function caller(server, token, agent) {
  return async (method, path, body = undefined) => {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const json = body ? JSON.stringify(body) : '';
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': type,
      'content-length': Buffer.byteLength(json),
    };
    const response = await new Promise((resolve, reject) => {
      request(server + path, { method, headers, agent }, resolve)
        .on('error', reject)
        .end(json);
    });
    const answer = await text(response);
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${answer}`);
    return answer.startsWith('{') ? JSON.parse(answer) : answer;
  };
}

/** A real Kubernetes with no node: etcd, the API server, the Job controller and the scheduler. */
export async function startControlPlane() {
  const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-kubernetes-'));
  const adminToken = randomUUID();
  await writeCertificate(dir);
  writeFileSync(join(dir, 'tokens.csv'), `${adminToken},admin,1,system:masters\n`);
  const etcd = await startEtcd();
  const apiServer = await startApiServer(dir, etcd);
  const server = `https://${HOST}:${apiServer.port}`;
  const agent = new Agent({ ca: readFileSync(join(dir, 'cert')), keepAlive: true });
  const api = caller(server, adminToken, agent);
  const servers = [apiServer, etcd];
  async function stop() {
    agent.destroy();
    await Promise.all(servers.map((one) => one.stop()));
    rmSync(dir, { recursive: true, force: true });
  }
  const whenReady = () => vi.waitFor(() => api('GET', '/readyz'), { timeout: 90_000 });
  await whenReady().catch(async (cause) => {
    await stop();
    throw new Error('kube-apiserver did not become ready.', { cause });
  });

  /** Writes a kubeconfig, and gives its path. */
  function kubeconfigFor(token, namespace = undefined) {
    const path = join(dir, `${randomUUID()}.yaml`);
    const config = {
      clusters: [{ name: 'test', cluster: { server, 'certificate-authority': 'cert' } }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
      'current-context': 'test',
    };
    writeFileSync(path, stringify(config));
    return path;
  }

  const common = [`--kubeconfig=${kubeconfigFor(adminToken)}`, '--secure-port=0'];
  const startClient = (name, ...args) =>
    startServer(name, {
      args: () => [...common, '--leader-elect=false', ...args],
      ready: HAS_BEGUN,
    });
  servers.push(
    await startClient('kube-controller-manager', '--controllers=job,garbagecollector'),
    await startClient('kube-scheduler'),
  );

  return {
    api,
    kubeconfigFor,
    /** Kills the API server, and starts it again once `during` has finished. */
    async outage(during) {
      await apiServer.kill();
      try {
        await during();
      } finally {
        await apiServer.start();
        await whenReady();
      }
    },
    stop,
  };
}
