import type { WorkflowApi } from '../model/api.js';
import type { Place } from './place.js';

/** Kept apart from loading, so that an answer for a place that the user has left is dropped. */
export type Draw = () => void;

export interface View {
  readonly element: HTMLElement;
  readonly load: (place: Place) => Promise<Draw>;
}

export interface Session {
  readonly api: WorkflowApi;
  /** Loads the view again, without waiting for its turn. */
  readonly refresh: () => void;
}

export async function drawAll(...loading: readonly Promise<Draw>[]): Promise<Draw> {
  // Even after a failure, no request may be left to overlap the next round.
  await Promise.allSettled(loading);
  const draws = await Promise.all(loading);
  return () => {
    for (const draw of draws) draw();
  };
}
