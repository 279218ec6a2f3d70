import { ChevronRight, Pencil } from 'lucide-react';
import { use } from 'react';
import type { EventOf, ShownEvent } from '../../../src/client/index.js';
import { useCommand } from '../../server/queries.js';
import { IconButton } from '../../ui/button.js';
import { capped } from '../../ui/code.js';
import { Markdown } from '../../ui/markdown.js';
import { partsOf } from '../attachments.js';
import { RewindContext } from '../rewind.js';
import { Attached } from './attached.js';
import { Pictures } from './pictures.js';
import { useOpened, useRowSource } from './source.js';

const SHORT_CHARACTERS = 1200;

export function UserMessage({ message }: { message: EventOf<'message'> & Pick<ShownEvent, 'isCut'> }) {
  const { seq, images, time, isCut } = message;
  const { typed: text, paths } = partsOf(message.text);
  const { log } = useRowSource();
  const goBack = use(RewindContext);
  const [isOpen, toggle] = useOpened(seq, false);
  const edit = useCommand('It cannot be edited now', async () => {
    const whole = isCut ? await log.whole(seq) : message;
    if (whole.type === 'message') goBack?.({ to: seq - 1, message: whole });
  });
  const isLong = text.length > SHORT_CHARACTERS;
  return (
    <article className="message" aria-label="Your message">
      {goBack && (
        <IconButton className="row-action" icon={Pencil} label="Edit this message" onClick={() => edit.mutate()} />
      )}
      <div className="bubble" title={new Date(time).toLocaleString()}>
        <p>{isLong && !isOpen ? `${text.slice(0, SHORT_CHARACTERS)}…` : capped(text)}</p>
        {isLong && (
          <button type="button" className="link" aria-expanded={isOpen} onClick={toggle}>
            {isOpen ? 'Show less' : 'Show more'}
          </button>
        )}
        <Attached paths={paths} />
        {images && <Pictures images={images} label="Attached image" />}
      </div>
    </article>
  );
}

export function Reply({ reply }: { reply: EventOf<'reply'> }) {
  const [isOpen, toggle] = useOpened(reply.seq, false);
  const joined = (type: 'text' | 'reasoning') =>
    reply.parts
      .map((part) => (part.type === type ? part.text : ''))
      .join('')
      .trim();
  const text = joined('text');
  const reasoning = joined('reasoning');
  return (
    <div className="reply">
      {reasoning && (
        <button type="button" className="reasoning-toggle" aria-expanded={isOpen} onClick={toggle}>
          Reasoning
          <ChevronRight className="card-chevron" />
        </button>
      )}
      {isOpen && (
        <div className="reasoning">
          <Markdown text={reasoning} />
        </div>
      )}
      {text && <Markdown text={text} />}
    </div>
  );
}
