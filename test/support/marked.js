// Finds every process that descends from a command, even one that has lost its parent, its environment and its
// namespaces. The mark is a limit that Linux passes on and no longer enforces: that on file locks.
import { randomInt } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';

/** `prefix` goes before the command. `alive()` gives the id and command line of each descendant. */
export function marked() {
  const mark = randomInt(1e9, 2e9);
  const describe = (pid) => {
    try {
      const read = (name) => readFileSync(`/proc/${pid}/${name}`, 'utf8');
      const isOurs = read('limits').includes(` ${mark} `) && !/\) [ZX] /.test(read('stat'));
      return isOurs ? `${pid} ${read('cmdline').replaceAll('\0', ' ').slice(0, 200)}` : [];
    } catch {
      return [];
    }
  };
  const alive = () => readdirSync('/proc').filter(Number).flatMap(describe);
  return {
    prefix: ['bash', '-c', `ulimit -x ${mark}; exec "$@"`, 'bash'],
    alive,
    freeze(title) {
      for (const line of alive().filter((each) => each.split(' ')[1] === title)) {
        try {
          process.kill(Number.parseInt(line, 10), 'SIGSTOP');
        } catch {
          // It has just ended.
        }
      }
    },
  };
}
