// What a new owner does about the state that the last one left.
import { counted } from '../host/text.js';
import { closePendingCalls } from './gate.js';
import type { Log } from './log.js';

export function recover(log: Log): void {
  const { unreadable, status, seq } = log.state;
  if (unreadable.length > 0) {
    log.warn(
      `${counted(unreadable.length, 'event')} cannot be read, being damaged or from a newer version ` +
        `(the first is event ${unreadable[0]}). The conversation goes on with the rest.`,
    );
  }
  closePendingCalls(log);
  if (status === 'running') {
    const causes = 'its process was killed, the machine stopped, or the log could not be written';
    const message = `The run was cut off after event ${seq}: ${causes}.`;
    log.record({ type: 'run_ended', status: 'interrupted', message });
  }
}
