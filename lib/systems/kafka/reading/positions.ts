// Where a partition goes on. A store keeps a version, the next offset, and the id of the topic.
import { reportGap } from '../../../io/connector/gaps.js';
import type { SourceContext } from '../../../io/connector/source.js';
import { DamagedStateError } from '../../../strategies/stores/format.js';
import { EARLIEST, LATEST, type Cluster } from '../cluster.js';
import { idOf, nameOfPlace, type Place } from '../message.js';
import type { ReadSettings } from '../options.js';
import type { Coordinator } from './coordinator.js';

export const positionText = (offset: number, topicId: string): string => `1:${offset}:${topicId}`;

export const isolationOf = ({ isolation }: Pick<ReadSettings, 'isolation'>): number =>
  Number(isolation === 'committed');

/** The offset that the run's store has, if any. */
export async function storedOffset(
  context: SourceContext,
  settings: ReadSettings,
  place: Place,
  topicId: string,
): Promise<number | undefined> {
  const text = await context.position(idOf(place));
  if (text === undefined) return undefined;
  const [, offset, storedId] = /^1:(\d+):([\da-f-]+)$/.exec(text) ?? [];
  if (storedId === topicId) return Number(offset);
  if (storedId === undefined) {
    throw new DamagedStateError(
      `${context.name}: the stored position of ${nameOfPlace(place)} is damaged, or from a later release.`,
    );
  }
  const problem = `the store has a position in ${nameOfPlace(place)}, and that topic has been made anew since.`;
  reportGap(context, settings, problem);
  return 0;
}

/** By `idOf`: the group's offsets, and for the others those of `startPosition`. */
export async function startingOffsets(
  cluster: Cluster,
  coordinator: Coordinator,
  places: readonly Place[],
  settings: Pick<ReadSettings, 'startPosition' | 'isolation'>,
): Promise<Map<string, number>> {
  const { startPosition: start } = settings;
  const offsets =
    places.length > 0 ? await coordinator.committed(places) : new Map<string, number>();
  // Asked first, so that no message falls between the two answers.
  const times =
    start instanceof Date ? [LATEST, start.getTime()] : [start === 'latest' ? LATEST : EARLIEST];
  const fresh = places.filter((place) => !offsets.has(idOf(place)));
  for (const time of times) {
    for (const [id, offset] of await cluster.offsetsOf(fresh, time, isolationOf(settings)))
      if (offset >= 0) offsets.set(id, offset);
  }
  return offsets;
}
