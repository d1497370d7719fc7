// What a Job and its pods say of an attempt whose container has not reported.
import type {
  CoreV1Event,
  V1ContainerStateTerminated,
  V1ContainerStatus,
  V1Job,
  V1JobCondition,
  V1Pod,
} from '@kubernetes/client-node';
import { DISMISSED_EXIT_CODE } from '../model/container-protocol.js';
import type { AttemptOutcome } from '../model/messages.js';
import { OVER_QUOTA } from './api-error.js';

/** Why a container waits, when no wait can help. */
const HOPELESS = /^(InvalidImageName|ErrImageNeverPull)$/;
/** These can be transient, as when a registry is busy or a Secret comes late. */
const DOUBTFUL =
  /^(ErrImagePull|ImagePullBackOff|ImageInspectError|RegistryUnavailable|SignatureValidationFailed|CreateContainer(Config)?Error)$/;
const PATIENCE_MS = 60_000;
/** A registry that says so has answered. Any other failure may be a pull that broke halfway. */
const DENIED = /not found|manifest unknown|denied|unauthorized/i;
const MOST_PULL_MS = 600_000;

/** An admission rule said no. A webhook that is away gives other words. */
const REFUSED = /is forbidden|is invalid|denied the request/;
/** The Job controller has tried this often after about 7 s, in which an account may still come. */
const MOST_REFUSALS = 4;

/** Why a node ends or turns away a pod that has done nothing wrong. */
const DISRUPTED = /^(Evicted|Preempting|Terminated|Node\w+|OutOf.+|UnexpectedAdmissionError)$/;

/** The kubelet's words for a pod that has passed a limit of its own. It would do so again. */
const OVER_OWN_LIMIT = /exceeded its local ephemeral storage|exceeds the (total )?limit/;

const failed = (error: string): AttemptOutcome => ({ status: 'failed', error });
const lost = (error: string): AttemptOutcome => ({ status: 'lost', error });

const NO_REPORT = failed(
  'Its container ended without a report. It must run `sluice workflow actor`.',
);

const inWords = ({ reason, message }: { reason?: string; message?: string }): string =>
  [reason, message?.trim()].filter(Boolean).join(': ');

const crashed = (exit: V1ContainerStateTerminated): AttemptOutcome =>
  failed(`Its container exited with code ${exit.exitCode}: ${inWords(exit)}`);

/** A list gives times as dates, and a watch as text. */
const isOverdue = (since: Date | string | undefined, now: number): boolean =>
  now - new Date(since ?? now).getTime() >= PATIENCE_MS;

const containersOf = ({ status }: V1Pod): V1ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

/** `Failed` waits for the pod to stop, which on a dead node it never does. */
const endOf = (job: V1Job): V1JobCondition | undefined =>
  job.status?.conditions?.find(
    ({ type, status }) => status === 'True' && /^(Complete|Failed|FailureTarget)$/.test(type),
  );

export const hasEnded = (job: V1Job): boolean => endOf(job) !== undefined;

export const hasExited = ({ status }: V1Pod): boolean =>
  status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const wasDismissed = (pod: V1Pod): boolean =>
  containersOf(pod).some(({ state }) => state?.terminated?.exitCode === DISMISSED_EXIT_CODE);

export const hasTroubleStarting = (pod: V1Pod): boolean =>
  containersOf(pod).some(({ state }) => DOUBTFUL.test(state?.waiting?.reason ?? ''));

/**
 * `undefined` while the attempt may still report. `refusals` are the Job's `FailedCreate` events, and
 * `troubleAt` is when its pod was first seen to have trouble starting, which no status tells.
 */
export function verdictOn(
  job: V1Job | undefined,
  pods: readonly V1Pod[],
  now: number,
  refusals: readonly CoreV1Event[] = [],
  troubleAt = now,
): AttemptOutcome | undefined {
  if (!job || job.metadata?.deletionTimestamp) return lost('Its Kubernetes Job was deleted.');
  const end = endOf(job);
  if (!end && pods.length === 0) return refusalOfPod(refusals);
  if (!end) {
    const verdicts = pods.map(
      (pod) => failureToStart(pod, now, troubleAt) ?? loneExit(job, pod, now),
    );
    return verdicts.find(Boolean);
  }
  if (end.type === 'Complete') return NO_REPORT;
  if (end.reason === 'DeadlineExceeded') return failed(`Its Job failed: ${inWords(end)}`);
  const [pod] = pods;
  return pod ? failureOf(pod, end) : lost('Its pod was deleted.');
}

function refusalOfPod(events: readonly CoreV1Event[]): AttemptOutcome | undefined {
  const firm = events.filter(
    ({ message = '' }) => REFUSED.test(message) && !OVER_QUOTA.test(message),
  );
  const times = firm.reduce((sum, { count = 1 }) => sum + count, 0);
  if (times < MOST_REFUSALS) return undefined;
  return failed(`Kubernetes refused its pod: ${firm.at(-1)?.message ?? ''}`);
}

/** A sidecar keeps the pod running, and so the Job, after the attempt's own container has ended. */
function loneExit(job: V1Job, pod: V1Pod, now: number): AttemptOutcome | undefined {
  const own = job.spec?.template.spec?.containers[0]?.name;
  const exit = containersOf(pod).find(({ name }) => name === own)?.state?.terminated;
  // A pod that is being evicted says so only once all of its containers have stopped.
  if (!exit || pod.metadata?.deletionTimestamp || !isOverdue(exit.finishedAt, now))
    return undefined;
  return exit.exitCode === 0 ? NO_REPORT : crashed(exit);
}

function failureToStart(pod: V1Pod, now: number, troubleAt: number): AttemptOutcome | undefined {
  const startTime = pod.status?.startTime;
  // While the kubelet pulls again, the pod goes on showing the failure. So it gets time for a pull
  // that takes twice as long as the one that broke.
  const pulledMs = Math.max(0, troubleAt - new Date(startTime ?? troubleAt).getTime());
  const pulledAgainAt = new Date(troubleAt + Math.min(2 * pulledMs, MOST_PULL_MS));
  for (const { image, state: { waiting = {} } = {} } of containersOf(pod)) {
    const { reason = '', message = '' } = waiting;
    const isDenied = /Pull/.test(reason) && DENIED.test(message);
    const since = isDenied ? startTime : pulledAgainAt;
    if (HOPELESS.test(reason) || (DOUBTFUL.test(reason) && isOverdue(since, now))) {
      return failed(`The image ${image} could not be started: ${inWords(waiting)}`);
    }
  }
  return undefined;
}

function failureOf(pod: V1Pod, end: V1JobCondition): AttemptOutcome {
  const [reason, message] = [pod.status?.reason ?? '', pod.status?.message];
  if (reason === 'Evicted' && OVER_OWN_LIMIT.test(message ?? '')) {
    return failed(`Its pod passed its own disk limit: ${inWords({ reason, message })}`);
  }
  const disruption = DISRUPTED.test(reason)
    ? { reason, message }
    : pod.status?.conditions?.find(
        ({ type, status }) => type === 'DisruptionTarget' && status === 'True',
      );
  if (disruption) return lost(`Its pod was evicted: ${inWords(disruption)}`);
  if (pod.metadata?.deletionTimestamp) return lost('Its pod was deleted.');
  if (reason) return failed(`Its pod failed: ${inWords({ reason, message })}`);
  const exit = containersOf(pod)
    .map(({ state }) => state?.terminated)
    .find((terminated) => terminated?.exitCode);
  return exit ? crashed(exit) : failed(`Its Job failed: ${inWords(end)}`);
}
