import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Calls `stop` at the first signal, with the exit status that stands for it. A second one exits at once. */
export function onStopSignal(stop: (status: number) => void): void {
  let isStopping = false;
  for (const name of SIGNALS) {
    process.on(name, () => {
      const status = 128 + constants.signals[name];
      if (isStopping) process.exit(status);
      isStopping = true;
      stop(status);
    });
  }
}
