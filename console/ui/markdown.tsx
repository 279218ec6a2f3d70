// A model's Markdown. HTML in it stays text, nothing in it is fetched, and a link leads only to the web or to mail.
import { ImageIcon, Square, SquareCheck } from 'lucide-react';
import { createElement, Fragment, memo, type ReactNode } from 'react';
import { CodeBlock, capped } from './code.js';
import { type Branch, treeOf } from './markdown-tree.js';
import './markdown.css';

/** These are drawn as they are, with no attribute. */
const PLAIN_TAG = /^(p|h[2-6]|ul|blockquote|hr|br|em|strong|s|table|thead|tbody|tr)$/;
const TASK_MARK = /^\[([ xX])\] /;

function ExternalLink({ href, children }: { href: unknown; children: ReactNode }) {
  if (typeof href !== 'string' || !/^(https?:\/\/|mailto:)/i.test(href)) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

function drawAll(branches: Branch[]): ReactNode {
  return createElement(Fragment, null, ...branches.map(draw));
}

function draw({ token, children }: Branch): ReactNode {
  switch (token.type) {
    case 'text':
      return token.content;
    case 'softbreak':
      return <br />;
    case 'code_inline':
      return <code>{token.content}</code>;
    case 'fence':
    case 'code_block':
      return <CodeBlock code={token.content.replace(/\n$/, '')} language={token.info.trim().split(' ')[0]} />;
    case 'link_open':
      return <ExternalLink href={token.attrGet('href')}>{drawAll(children)}</ExternalLink>;
    // An image's address can carry data out, so it is fetched only if the user follows the link.
    case 'image':
      return (
        <ExternalLink href={token.attrGet('src')}>
          <ImageIcon />
          {token.content || 'Image'}
        </ExternalLink>
      );
    case 'ordered_list_open':
      return <ol start={Number(token.attrGet('start') ?? 1)}>{drawAll(children)}</ol>;
    case 'list_item_open':
      return drawItem(children);
    case 'th_open':
    case 'td_open':
      return createElement(
        token.tag,
        { 'data-align': String(token.attrGet('style')).split(':')[1] },
        drawAll(children),
      );
    default: {
      // The page's own heading stays above those of a reply.
      const tag = token.tag === 'h1' ? 'h2' : token.tag;
      if (token.hidden || !PLAIN_TAG.test(tag)) return drawAll(children);
      return createElement(tag, null, children.length > 0 ? drawAll(children) : undefined);
    }
  }
}

function drawItem(children: Branch[]): ReactNode {
  const first = children[0]?.children[0]?.token;
  const mark = first?.type === 'text' ? TASK_MARK.exec(first.content)?.[1] : undefined;
  if (!first || !mark) return <li>{drawAll(children)}</li>;
  first.content = first.content.replace(TASK_MARK, '');
  const [Icon, label] = mark === ' ' ? [Square, 'To do'] : [SquareCheck, 'Done'];
  return (
    <li className="markdown-task">
      <Icon role="img" aria-label={label} />
      {drawAll(children)}
    </li>
  );
}

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  const shown = capped(text);
  const tree = treeOf(shown);
  return <div className="markdown">{tree ? drawAll(tree) : <p className="markdown-plain">{shown}</p>}</div>;
});
