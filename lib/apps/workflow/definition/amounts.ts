import { group, whole, type Rule } from '../../../base/options.js';
import type { Resources } from '../model/definition.js';
import type { Amounts } from '../model/plan.js';

const QUANTITY = /^((?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})(?:[eE][-+]?\d{1,3})?)([A-Za-z]{0,2})$/;

export const gpuRule: Rule = whole(0, 1_000_000);

/** One kind of Kubernetes quantity. */
interface Measure extends Rule {
  /** Rounded up to a whole number, or NaN if it is not such a quantity. */
  readonly read: (quantity: unknown) => number;
}

function measure(takes: string, most: number, units: Record<string, number>): Measure {
  const read = (quantity: unknown): number => {
    const written = typeof quantity === 'string' ? QUANTITY.exec(quantity) : null;
    const [, count = typeof quantity === 'number' ? quantity : NaN, unit = ''] = written ?? [];
    const product = Number(count) * (units[unit] ?? NaN);
    // 2.007 cores are 2007.0000000000002 thousandths.
    const amount = Number.isInteger(product) ? product : Math.ceil(Number(product.toPrecision(15)));
    return product >= 0 && amount <= most ? amount : NaN;
  };
  return { takes, read, accepts: (quantity) => !Number.isNaN(read(quantity)) };
}

export const cpuMeasure = measure("cores, such as 2, 0.5 or '500m', up to a million", 1e9, {
  '': 1000,
  m: 1,
});

// Kubernetes also takes '512m', as half a byte. Nobody means that.
export const memoryMeasure = measure(
  "bytes, such as '512Mi', '2Gi' or '500M', up to '1Pi'",
  2 ** 50,
  {
    '': 1,
    ...{ k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15 },
    ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50 },
  },
);

export const resourcesRule: Rule = group({
  cpu: cpuMeasure,
  memory: memoryMeasure,
  gpu: gpuRule,
});

const NOTHING: Amounts = { milliCpu: 0, memoryBytes: 0, gpu: 0 };

/** Of resources that have been checked. What they leave out is taken from `rest`. */
export const amountsOf = (
  { cpu, memory, gpu }: Resources = {},
  rest: Amounts = NOTHING,
): Amounts => ({
  milliCpu: cpu === undefined ? rest.milliCpu : cpuMeasure.read(cpu),
  memoryBytes: memory === undefined ? rest.memoryBytes : memoryMeasure.read(memory),
  gpu: gpu ?? rest.gpu,
});
