// All that has changed since the conversation began, commits included.
import { Check, Download, FileDiff } from 'lucide-react';
import { useState } from 'react';
import { useConversation } from '../conversation/context.js';
import { useCommand } from '../server/queries.js';
import { client } from '../server/session.js';
import { useAccess, useMe } from '../server/team.js';
import { isActive } from '../shell/status.js';
import { Button } from '../ui/button.js';
import { download } from '../ui/download.js';
import { Callout, Empty, Failure, Loading } from '../ui/states.js';
import { ApplyDialog } from './changes/apply.js';
import { useComparison } from './changes/query.js';
import { Review } from './changes/review.js';
import type { PanelProps } from './panels.js';
import { type Checkpoints, WithCheckpoints } from './parts/checkpoints.js';

export default function Changes({ isShown }: PanelProps) {
  return <WithCheckpoints>{(checkpoints) => <FromStart {...checkpoints} isShown={isShown} />}</WithCheckpoints>;
}

/** To git, every file of a repository with no commit is new. */
function FromStart({ first, last, isShown }: Checkpoints & PanelProps) {
  const [isWhole, setWhole] = useState(Boolean(first.hasNoCommit));
  const choice = (
    <Button onClick={() => setWhole(!isWhole)}>{isWhole ? 'Show only what changed since' : 'Show every file'}</Button>
  );
  return (
    <>
      {first.hasNoCommit && (
        <div className="panel-note">
          <Callout tone="neutral" actions={choice}>
            The repository had no commit when this conversation began{isWhole && ', so every file is shown as added'}.
          </Callout>
        </div>
      )}
      <Since first={isWhole ? undefined : first} last={last} isShown={isShown} />
    </>
  );
}

interface SinceProps extends PanelProps {
  /** Without it, every file is added. */
  first: Checkpoints['first'] | undefined;
  last: Checkpoints['last'];
}

function Since({ first, last, isShown }: SinceProps) {
  const { id, detail, access } = useConversation();
  // One's own conversation may work on a copy of a project that is shared only to read.
  const isMember = useMe().data?.role === 'member';
  const project = useAccess({ project: detail.workspace }, isMember && !access.otherOwner);
  const mayApply = access.maySteer && (access.otherOwner !== undefined || project?.maySteer !== false);
  const [isApplying, setApplying] = useState(false);
  const { data, error, refetch } = useComparison(first, last, isShown);
  const save = useCommand('The patch was not saved', async () =>
    download(await client().conversations.patch(id, { ...data?.range, binary: true }), `${id}.patch`),
  );
  if (error) return <Failure title="The changes could not be read" error={error} onRetry={refetch} />;
  if (!data) return <Loading label="Comparing…" />;
  if (data.files.length === 0) {
    return (
      <Empty icon={FileDiff} title="No file has changed">
        {isActive(detail.status)
          ? 'Edits appear here as the agent makes them.'
          : 'Ask the agent for a change, and review it here.'}{' '}
        Files that git ignores are left out.
      </Empty>
    );
  }
  const actions = (
    <>
      <Button icon={Download} aria-label="Download as a patch" busy={save.isPending} onClick={() => save.mutate()}>
        Patch
      </Button>
      {detail.settings?.mode !== 'mount' && mayApply && (
        <Button variant="primary" icon={Check} onClick={() => setApplying(true)}>
          Apply…
        </Button>
      )}
    </>
  );
  return (
    <>
      <Review comparison={data} actions={actions} />
      {isApplying && <ApplyDialog onClose={() => setApplying(false)} />}
    </>
  );
}
