import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createWorkflowService, serveWorkflows } from 'rx-sluice/workflow';
import { vi } from 'vitest';
import { parseAllDocuments } from 'yaml';

export const IMAGE = 'example.test/actors:1';
export const ACTORS = fileURLToPath(new URL('actors.js', import.meta.url));

export const until = (check) => vi.waitUntil(check, { timeout: 200_000 });

const page = readFileSync(new URL('../../../../../docs/workflows/kubernetes.md', import.meta.url));
const documentedRole = parseAllDocuments(/```yaml\n(.*?)```/s.exec(page)[1]).map((one) =>
  one.toJS(),
);

/** A namespace with an account that has the role in the docs. Gives that account's token. */
async function prepare({ api }, namespace, verbs) {
  await api('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
  await api('POST', accounts, { metadata: { name: 'sluice' } });
  for (const object of structuredClone(documentedRole)) {
    if (verbs && object.rules) object.rules[0].verbs = verbs;
    const kinds = `${object.kind.toLowerCase()}s`;
    await api('POST', `/apis/${object.apiVersion}/namespaces/${namespace}/${kinds}`, object);
  }
  const user = `system:serviceaccount:${namespace}:sluice`;
  const spec = { user, resourceAttributes: { namespace, verb: 'list', resource: 'pods' } };
  const review = () => api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
  await until(async () => (await review()).status.allowed);
  return (await api('POST', `${accounts}/sluice/token`, { spec: {} })).status.token;
}

let count = 0;

/** One test's namespace, database and folder. `verbs` replaces what the role allows on Jobs. */
export async function rigOn({ plane, kubelet }, { onTestFinished }, verbs = undefined) {
  const namespace = `test-${++count}`;
  const kubeconfig = plane.kubeconfigFor(await prepare(plane, namespace, verbs), namespace);
  const dir = mkdtempSync(join(tmpdir(), 'rx-sluice-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const jobsPath = `/apis/batch/v1/namespaces/${namespace}/jobs`;
  const corePath = `/api/v1/namespaces/${namespace}`;

  const jobs = async () => (await plane.api('GET', jobsPath)).items;

  async function serve({ port = 0, ...options } = {}) {
    const address = {};
    const service = await createWorkflowService({
      database: join(dir, 'flows.db'),
      kubernetes: { kubeconfig, serviceUrl: () => address.url, ...options },
    });
    const site = await serveWorkflows(service, { port, token: 'not-for-containers' });
    address.url = site.url;
    const close = () => site.close().then(() => service.close());
    onTestFinished(close);
    return {
      service,
      port: Number(new URL(site.url).port),
      close,
      /** Starts a workflow of one vertex, and gives the instance's id. */
      async begin(vertex, input = dir) {
        await service.register({ name: 'one', vertices: { only: { image: IMAGE, ...vertex } } });
        return (await service.start('one', input)).id;
      },
      /** The first job of an instance, once that has ended. */
      async ended(id) {
        await service.wait(id);
        return service.job((await service.jobs(id)).items[0].id);
      },
    };
  }

  return {
    dir,
    jobsPath,
    corePath,
    serve,
    jobs,
    jobOf: async (id) =>
      (await jobs()).find(({ metadata }) => metadata.annotations['rx-sluice/instance-id'] === id),
    pods: async () => (await plane.api('GET', `${corePath}/pods`)).items,
    containers: () => kubelet.runsIn(namespace),
    /** Waits for a file that the actor `hold` leaves. */
    seen: (name) => until(() => existsSync(join(dir, name))),
    release: () => writeFileSync(join(dir, 'go'), ''),
  };
}
