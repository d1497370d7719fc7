import type { StageFrame } from '../model/frame.js';
import { layOut, type Box, type Edge, type Layout } from './layout.js';

const [HEIGHT, SOURCE_HEIGHT, COUNTS_HEIGHT] = [104, 80, 20];
const [WIDE, NARROW] = [340, 270];
const GAP = 26;
/** For the edges that pass other cards in a column. */
const [MOST_LANES, LANE] = [3, 10];

const heightOf = ({ kind, step }: StageFrame): number =>
  (kind === 'source' ? SOURCE_HEIGHT : HEIGHT) + (step ? COUNTS_HEIGHT : 0);

/** Places stages from top to bottom. Branches stand side by side if there is `room` for that. */
export function layOutStages(stages: readonly StageFrame[], room: number): Layout {
  const feeders = new Set(stages.flatMap(({ inputs }) => inputs));
  const edges = stages.flatMap(({ name, inputs, within }) => [
    ...inputs.map((input) => ({ from: input, to: name, isDashed: false })),
    // From the end of a pipeline to the stage whose handler returned it.
    ...(within && !feeders.has(name) ? [{ from: name, to: within, isDashed: true }] : []),
  ]);
  const nodes = stages.map((stage) => ({
    name: stage.name,
    width: NARROW,
    height: heightOf(stage),
  }));
  const spread = layOut(nodes, edges, GAP, { isInOrder: true });
  return spread.width > NARROW && spread.width <= room ? spread : inColumn(stages, edges, room);
}

/** Each stage comes after those that feed it. An edge that skips some runs down their left side. */
function inColumn(stages: readonly StageFrame[], links: readonly Edge[], room: number): Layout {
  const places = new Map(stages.map(({ name }, at) => [name, at]));
  const placeOf = (name: string): number => places.get(name) ?? 0;
  const skips = links.filter(({ from, to }) => placeOf(to) !== placeOf(from) + 1);
  const forks = new Set(skips.map(({ from }) => from));
  const left = forks.size > 0 ? LANE * (Math.min(forks.size, MOST_LANES) + 1) : 0;
  const width = Math.min(WIDE, room - left);
  let bottom = -GAP;
  const boxes = stages.map((stage) => {
    const height = heightOf(stage);
    bottom += GAP + height;
    return { x: left + width / 2, y: bottom - height / 2, width, height };
  });
  const edges = links.map((link) => {
    const [from, to] = [link.from, link.to].map((name) => boxes[placeOf(name)]) as [Box, Box];
    const lane = LANE * (0.5 + ([...forks].indexOf(link.from) % MOST_LANES));
    const path = skips.includes(link)
      ? `M${left},${from.y}H${lane}V${to.y}H${left}`
      : `M${from.x},${from.y + from.height / 2}V${to.y - to.height / 2}`;
    return { ...link, path, labelBox: to };
  });
  return { width: left + width, height: bottom, boxes, edges };
}
