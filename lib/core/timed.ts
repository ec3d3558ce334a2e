export interface Timed<T> {
  result: T;
  seconds: number;
  cpuSeconds: number;
}

/** The result of `work`, and the time that it took by the clock and on the processor. */
export async function timed<T>(work: () => T | Promise<T>): Promise<Timed<T>> {
  const usage = process.cpuUsage();
  const start = performance.now();
  const result = await work();
  const seconds = (performance.now() - start) / 1e3;
  const { user, system } = process.cpuUsage(usage);
  return { result, seconds, cpuSeconds: (user + system) / 1e6 };
}
