import type { StageStats } from '../../../kernel/meters/stats.js';
import { layOut, type Layout, type Link } from './layout.js';

/** An inner link leads from the end of a pipeline to the stage whose handler returned it. */
interface StageLink extends Link {
  readonly isInner: boolean;
}

const HEIGHT = 104;
const SOURCE_HEIGHT = 80;
const [WIDE, NARROW] = [340, 270];

/** Places stages from top to bottom, on narrower cards if some stand side by side. */
export function layOutStages(stages: readonly StageStats[]): Layout<StageLink> {
  const feeders = new Set(stages.flatMap(({ inputs }) => inputs));
  const links = stages.flatMap(({ name, inputs, within }) => [
    ...inputs.map((input) => ({ from: input, to: name, isInner: false })),
    ...(within === undefined || feeders.has(name)
      ? []
      : [{ from: name, to: within, isInner: true }]),
  ]);
  const layOutAt = (width: number): Layout<StageLink> =>
    layOut(
      stages.map(({ name, kind }) => ({
        name,
        width,
        height: kind === 'source' ? SOURCE_HEIGHT : HEIGHT,
      })),
      links,
      26,
    );
  const wide = layOutAt(WIDE);
  return wide.width <= WIDE ? wide : layOutAt(NARROW);
}
