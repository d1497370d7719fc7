import type { Log } from '../../../base/log.js';
import { logTo, type LogKeeper } from './log-keeper.js';

/**
 * Keeps all that this process prints, which only one that exists for a single attempt may do. What
 * goes through the `log` that it gives is printed by `printer`, and not kept a second time.
 */
export function keepOwnOutput(keeper: LogKeeper, printer: Log): { log: Log; stop: () => void } {
  let isMuted = false;
  const undo = (['stdout', 'stderr'] as const).map((name) => {
    const [output, keep] = [process[name], keeper.stream(name)];
    const write = output.write.bind(output) as (...args: unknown[]) => boolean;
    output.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      const hasRoom = write(chunk, ...rest);
      if (!isMuted) keep(chunk);
      return hasRoom;
    };
    return () => (output.write = write);
  });
  const muted = logTo((level, message) => {
    isMuted = true;
    printer[level](message);
    isMuted = false;
  });
  return {
    log: keeper.log(muted),
    stop() {
      for (const restore of undo) restore();
    },
  };
}
