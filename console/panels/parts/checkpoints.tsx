// What the panels that look back start from, and what they say while there is nothing to look back on.
import { History } from 'lucide-react';
import type { ReactNode } from 'react';
import type { EventOf } from '../../../src/client/index.js';
import { useConversation } from '../../conversation/context.js';
import { conversationPath, Link } from '../../shell/router.js';
import { Callout, Empty, Failure, Loading } from '../../ui/states.js';
import { useEvents } from './events.js';

type Checkpoint = EventOf<'checkpoint'>;

export interface Checkpoints {
  all: Checkpoint[];
  first: Checkpoint;
  last: Checkpoint;
}

export function WithCheckpoints({ children }: { children(checkpoints: Checkpoints): ReactNode }) {
  const { settings } = useConversation().detail;
  const { data, error, refetch } = useEvents('checkpoint', 'checkpoints_lapsed');
  if (error) return <Failure title="The checkpoints could not be read" error={error} onRetry={refetch} />;
  if (!data) return <Loading />;
  const all = data.filter((event) => event.type === 'checkpoint');
  const [first] = all;
  const last = all.at(-1);
  const hasLapsed = data.at(-1)?.type === 'checkpoints_lapsed';
  if (first && last) {
    return (
      <>
        {hasLapsed && (
          <div className="panel-note">
            <Callout tone="warning">
              Checkpoints have stopped, so later changes may be missing here. The Files panel has the files as they are
              now.
            </Callout>
          </div>
        )}
        {children({ all, first, last })}
      </>
    );
  }
  if (settings?.parent) {
    return (
      <Empty icon={History} title="A sub-agent has no checkpoints">
        Its changes are in{' '}
        <Link href={`${conversationPath(settings.parent.conversation)}?panel=changes`}>
          the conversation that it works for
        </Link>
        .
      </Empty>
    );
  }
  if (settings?.checkpoints === null || hasLapsed) {
    return (
      <Empty icon={History} title="Checkpoints are off">
        So what changed was not recorded. The Files panel has the files as they are now.
      </Empty>
    );
  }
  return (
    <Empty icon={History} title="Nothing is recorded yet">
      Give the agent a task. The files are recorded as it starts, and after each step that changes them.
    </Empty>
  );
}
