import type { BlockContext } from '../../model/context.js';
import type { WriteOptions } from './options.js';

const FOR_TYPE2 = ['active_record_indicator', 'inactive_record_mapping'] as const;
const FOR_ANY_WRITE = ['connection', 'schema', 'table', 'create_table'];

/** Refuses options that cannot go together, and gives those that have an effect. */
export function effectiveOptions(options: WriteOptions, context: BlockContext): WriteOptions {
  const { load_strategy: strategy, opcode_field: opcode, create_table: creates } = options;
  const refuseIf = (isWrong: unknown, option: string, problem: string): void => {
    if (isWrong) context.refuse([option], problem);
  };
  if (context.purpose === 'dead-letter') {
    for (const option of Object.keys(options)) {
      const problem = `A table of dead letters has its own form, so it takes no ${option}.`;
      refuseIf(!FOR_ANY_WRITE.includes(option), option, problem);
    }
  }
  const keyed = opcode ? 'opcode_field' : 'load_strategy';
  const isKeyed = opcode !== undefined || strategy === 'UPSERT' || strategy === 'TYPE2';
  refuseIf(opcode && strategy, 'load_strategy', 'Give load_strategy or opcode_field, not both.');
  refuseIf(isKeyed && !options.keys?.length, keyed, `${strategy ?? keyed} needs keys.`);
  refuseIf(
    options.version_column && !isKeyed,
    'version_column',
    'version_column needs UPSERT, TYPE2 or opcode_field.',
  );
  if (strategy === 'TYPE2') {
    for (const option of FOR_TYPE2) {
      refuseIf(!options[option]?.length, 'load_strategy', `TYPE2 needs ${option}.`);
    }
    const problem = 'TYPE2 needs a table of your own, whose defaults make a new row active.';
    refuseIf(creates, 'create_table', problem);
    return options;
  }

  // A plain insert passes these over in DataYoga, and its jobs must give the same rows here.
  const isPlain = !isKeyed && strategy !== 'REPLACE' && !creates;
  const idle = [...FOR_TYPE2, ...(isPlain ? (['keys', 'mapping', 'foreach'] as const) : [])];
  const effective = { ...options };
  for (const option of idle.filter((one) => options[one]?.length)) {
    context.log.warn(
      `${context.label}: ${option} has no effect with ${strategy ?? (opcode ? keyed : 'APPEND')}.`,
    );
    effective[option] = undefined;
  }
  return effective;
}
