import { Readable } from 'node:stream';
import type * as Sdk from '@aws-sdk/client-s3';
import { withDeadline } from '../../base/deadline.js';
import { importPeer } from '../../base/import-peer.js';
import { outageRetry, retrying } from '../../base/retry.js';
import type { LocationUse } from '../../io/locations/location.js';
import { explained, isTransient } from './errors.js';
import { Line } from './line.js';
import type { S3Settings } from './options.js';

type Action =
  | `${'Get' | 'Head' | 'Put' | 'Delete'}Object`
  | `${'Create' | 'Complete' | 'Abort'}MultipartUpload`
  | `List${'ObjectsV2' | 'MultipartUploads' | 'Parts'}`
  | 'UploadPart';

type CommandOf<A extends Action> = InstanceType<(typeof Sdk)[`${A}Command`]>;
type InputOf<A extends Action> = CommandOf<A>['input'];
type OutputOf<A extends Action> = Awaited<
  ReturnType<ReturnType<CommandOf<A>['resolveMiddleware']>>
>['output'];

/** A body is sent in pieces of this size, and each that the connection takes is a sign of life. */
const SLICE_BYTES = 64 * 1024;
/** Tidying up must not hold up the end of a run for long. */
const TIDYING = { timeoutMs: 5000, retry: { attempts: 2 } };

let loading: Promise<typeof Sdk> | undefined;

export const loadSdk = (): Promise<typeof Sdk> =>
  (loading ??= importPeer('S3', '@aws-sdk/client-s3', () => import('@aws-sdk/client-s3')));

/** A client's requests, which ride out outages and silence. */
export class Calls {
  constructor(
    readonly client: Sdk.S3Client,
    private readonly settings: S3Settings,
    private readonly use: LocationUse = {},
  ) {}

  within({ outage = this.use.outage, signal = this.use.signal }: LocationUse): Calls {
    return new Calls(this.client, this.settings, { outage, signal });
  }

  /** For calls that are made even after an abort. */
  get tidying(): Calls {
    return new Calls(this.client, TIDYING);
  }

  send<A extends Action>(action: A, input: InputOf<A>, stop?: AbortSignal): Promise<OutputOf<A>> {
    if (stop) {
      const send = (signal: AbortSignal) => this.within({ signal }).send(action, input);
      return withDeadline(send, { timeoutMs: null, signals: [stop, this.use.signal] });
    }
    return this.retrying(async () => {
      const line = this.line();
      return this.sendOn(line, action, input).finally(() => {
        line.close();
      });
    });
  }

  retrying<R>(attempt: () => Promise<R>): Promise<R> {
    const { signal, outage } = this.use;
    return retrying(attempt, outageRetry(this.settings.retry, isTransient), signal, outage);
  }

  line(): Line {
    return new Line(this.settings.timeoutMs, this.use.signal);
  }

  /** One attempt. */
  async sendOn<A extends Action>(line: Line, action: A, input: InputOf<A>): Promise<OutputOf<A>> {
    const Command = (await loadSdk())[`${action}Command`] as typeof Sdk.PutObjectCommand;
    const command = new Command(input as Sdk.PutObjectCommandInput);
    // The last step comes after signing, and is passed anew by each of the client's own attempts.
    command.middlewareStack.add(
      (next) => (args) => next({ ...args, request: inSlices(args.request, line.stir) }),
      { step: 'deserialize' },
    );
    try {
      const send = () => this.client.send(command, { abortSignal: line.signal });
      return await line.wait(send);
    } catch (error) {
      throw explained(error, action);
    }
  }
}

function inSlices(request: unknown, onTaken: () => void): unknown {
  onTaken();
  const { body } = request as { body?: unknown };
  if (!(body instanceof Uint8Array) || body.length <= SLICE_BYTES) return request;
  function* slices(bytes: Uint8Array): Generator<Uint8Array> {
    for (let at = 0; at < bytes.length; at += SLICE_BYTES) {
      yield bytes.subarray(at, at + SLICE_BYTES);
      onTaken();
    }
  }
  const copy = Object.create(Object.getPrototypeOf(request) as object) as object;
  return Object.assign(copy, request, { body: Readable.from(slices(body), { objectMode: false }) });
}
