// The user's `id` takes the place of a system's own ids or positions.
import { messageOf } from '../../base/errors.js';
import type { OnError } from '../../kernel/flow/on-error.js';
import { idText, StateError, type IdOption } from '../../strategies/stores/format.js';
import type { Delivery, DeliveryHooks } from './batch-source.js';

interface Readable<D> extends DeliveryHooks<D> {
  readonly read: (signal: AbortSignal) => AsyncIterable<D>;
}

interface Context {
  readonly name: string;
  readonly hasStore: () => boolean;
  readonly reject: (
    value: never,
    error: unknown,
    onError: OnError<never> | undefined,
  ) => Promise<void>;
}

/** Gives what turns a record into its id as it is stored, or throws a `StateError`. */
export function idMaker(name: string, id: NonNullable<IdOption<never>>) {
  return (record: unknown): string => {
    let made: unknown;
    try {
      made = id(record as never);
    } catch (cause) {
      throw new StateError(`${name}: id failed: ${messageOf(cause)}`, { cause });
    }
    return idText(name, made);
  };
}

/** A record that has no id meets `onError`, and goes no further. */
export function withOwnIds<D extends Delivery<unknown>>(
  feed: Readable<D>,
  { name, hasStore, reject }: Context,
  { id, onError }: { readonly id?: IdOption<never>; readonly onError?: OnError<never> },
): Readable<D> {
  if (!id) return id === null ? { ...feed, tracking: null } : feed;
  const idOf = idMaker(name, id);
  const known = new WeakMap<D, readonly (string | undefined)[]>();

  async function* identified(deliveries: AsyncIterable<D>): AsyncGenerator<D> {
    for await (const delivery of deliveries) {
      if (hasStore()) await identify(delivery);
      yield delivery;
    }
  }

  async function identify(delivery: D): Promise<void> {
    const ids = [];
    for (const record of delivery.records) {
      try {
        ids.push(idOf(record));
      } catch (error) {
        ids.push(undefined);
        await reject(record as never, error, onError).catch(async (failure: unknown) => {
          await feed.nack?.(delivery);
          throw failure;
        });
      }
    }
    known.set(delivery, ids);
  }

  const { tracking } = feed;
  const byIds = tracking && 'idsOf' in tracking ? tracking : undefined;
  return {
    ...feed,
    read: (signal) => identified(feed.read(signal)),
    isRejected: (delivery, at) => known.get(delivery)?.[at] === undefined && known.has(delivery),
    tracking: {
      ...byIds,
      scope: tracking?.scope ?? name,
      isOwnScope: !tracking || byIds?.isOwnScope,
      idsOf: (delivery) => known.get(delivery) ?? [],
      isNew: undefined,
    },
  };
}
