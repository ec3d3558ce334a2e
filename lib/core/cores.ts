import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { posix } from 'node:path';

let cores: number | undefined;

function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The least CPU quota of this process's control groups and those above them, in cores. */
export function cpuQuota(read: (path: string) => string = textOf): number {
  let least = Infinity;
  for (const line of read('/proc/self/cgroup').split('\n')) {
    const [, controllers, own] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
    if (own === undefined || (controllers !== '' && !controllers.split(',').includes('cpu')))
      continue;
    for (let group = own; ; group = posix.dirname(group)) {
      const setting = (name: string): string =>
        read(posix.join('/sys/fs/cgroup', controllers, group, name));
      const [quota, period] =
        controllers === ''
          ? setting('cpu.max').split(' ')
          : [setting('cpu.cfs_quota_us'), setting('cpu.cfs_period_us')];
      const allowed = Number(quota) / Number(period);
      if (allowed > 0) least = Math.min(least, allowed);
      if (group === '/') break;
    }
  }
  return least;
}

/** Node 20 counts the machine's cores even in a container that may use only a few. */
export function availableCores(): number {
  return (cores ??= Math.min(availableParallelism(), Math.ceil(cpuQuota())));
}
