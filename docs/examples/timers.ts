import { memoryState, shard, start } from 'rx-sluice';
import { EMPTY, Subject, tap } from 'rxjs';

const beats = new Subject<{ device: string }>();

const alarms = beats.pipe(
  shard(
    (beat) => beat.device,
    (_beat, { state }) => {
      state.wakeAt(Date.now() + 50);
      return EMPTY;
    },
    { state: memoryState({ maxKeys: 100_000 }), onWake: (device) => `${device} is silent` },
  ),
);

const { done } = start(
  alarms.pipe(
    tap(console.log),
    tap(() => beats.complete()),
  ),
);
beats.next({ device: 'pump' });
await done;

// Prints:
// pump is silent
