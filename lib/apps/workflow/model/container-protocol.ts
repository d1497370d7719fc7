// What a service and a container agree on.
import type { AttemptId } from '../model/messages.js';

/** An image may hold another release than the service. */
export const PROTOCOL_VERSION = 1;

/** The container's environment. */
export const URL_VARIABLE = 'SLUICE_ATTEMPT_URL';
export const KEY_VARIABLE = 'SLUICE_ATTEMPT_KEY';

/** The HTTP status for an attempt that has ended, in whichever way. */
export const GONE = 410;

/** A container exits with this when its attempt was ended without it. */
export const DISMISSED_EXIT_CODE = 3;

export const attemptUrl = (serviceUrl: string, { jobId, attempt }: AttemptId): string =>
  `${serviceUrl.replace(/\/$/, '')}/api/attempts/${encodeURIComponent(jobId)}/${attempt}`;
