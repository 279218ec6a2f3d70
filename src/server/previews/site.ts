// Answers on the origin of a preview: signs the browser in, and carries all else to the app over the guest's stream.
// Nothing here leads to the API.
import { setMaxListeners } from 'node:events';
import { type ClientRequest, request as httpRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { GloveboxError } from '../../host/errors.js';
import { onAbort } from '../../host/on-abort.js';
import type { Guest } from '../../sandbox/guest.js';
import { dialVsCode, startVsCode } from '../../sandbox/visits/vscode.js';
import { relay, relaySocket, type Site } from '../http/relay.js';
import type { Failure } from '../http/responses.js';
import { refuse } from '../http/sockets.js';
import type { Access } from '../service/access.js';
import type { Held } from '../service/runs/held.js';
import { headersForApp, headersForBrowser } from './headers.js';
import { ENTRY_PAGE, ENTRY_PATH, Refusal } from './pages.js';
import type { Pass, Passes } from './passes.js';
import { Slots } from './slots.js';

/** In one sandbox. With published ports they stay below the channels that a guest takes, and leave the agent some. */
const MAX_REQUESTS = 48;
const MAX_SOCKETS = 32;

export interface SiteParts {
  held: Held;
  access: Access;
  passes: Passes;
  onFault(error: unknown): void;
}

const slotsOf = new WeakMap<Guest, { requests: Slots; sockets: Slots }>();

/** `labelOf` says which preview a request is for. */
export function previewSite(parts: SiteParts, labelOf: (request: IncomingMessage) => string): Site {
  const { passes, access } = parts;

  function admit(request: IncomingMessage): Pass {
    const pass = passes.shownBy(request, labelOf(request));
    if (!pass) throw new Refusal(401, 'You are not signed in here. Open this from the Glovebox console.');
    checkInitiator(request, pass);
    checkWorker(request, pass);
    return pass;
  }

  /** `near` is the browser's end. All that is taken for it is given back when it closes. */
  async function forward(request: IncomingMessage, near: Duplex | ServerResponse, pass: Pass): Promise<ClientRequest> {
    const left = new AbortController();
    near.once('close', () => left.abort());
    setMaxListeners(0, pass.caller.signedOut);
    onAbort(pass.caller.signedOut, () => near.destroy(), left.signal);
    const hasOurToken = Boolean(await access.identify(request.headers.authorization?.split(' ').at(-1)));
    const far = await dial(parts.held, pass, Boolean(request.headers.upgrade), left.signal);
    return httpRequest({
      method: request.method,
      path: request.url,
      headers: headersForApp(request.headers, pass, hasOurToken),
      maxHeaderSize: 64 * 1024,
      createConnection: () => far,
    });
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url === ENTRY_PATH) return enter(request, response);
    const pass = admit(request);
    const forwarded = await forward(request, response, pass);
    await relay(forwarded, request, response, (headers) => headersForBrowser(headers, pass)).catch(silent(pass));
  }

  async function upgrade(request: IncomingMessage, connection: Duplex, head: Buffer): Promise<void> {
    const pass = admit(request);
    const forwarded = await forward(request, connection, pass);
    await relaySocket(forwarded, connection, head, (headers) => headersForBrowser(headers, pass)).catch(silent(pass));
  }

  /** GET is the page, POST trades the ticket, and HEAD tells whether the browser has kept the cookie. */
  function enter(request: IncomingMessage, response: ServerResponse): void {
    if (request.method !== 'GET' && request.method !== 'POST') admit(request);
    send(response, request.method === 'POST' ? trade(request) : ENTRY_PAGE);
  }

  function trade(request: IncomingMessage): Failure {
    const entry = passes.redeem(String(request.headers['glovebox-ticket']), labelOf(request));
    if (!entry) throw new Refusal(401, 'This link has been used, or is too old.');
    const headers = { 'set-cookie': entry.cookie, 'content-type': 'text/plain', 'cache-control': 'no-store' };
    return { status: 200, headers, body: entry.url };
  }

  function pageFor(error: unknown): Failure {
    if (error instanceof Refusal) return error.page;
    const isExpected = error instanceof GloveboxError || (error instanceof Error && error.name === 'AbortError');
    if (!isExpected) parts.onFault(error);
    return new Refusal(502, 'The sandbox cannot serve this. Open it again from the Glovebox console to see why.').page;
  }

  return {
    request: (request, response) => answer(request, response).catch((error) => send(response, pageFor(error))),
    upgrade: (request, connection, head) =>
      upgrade(request, connection, head).catch((error) => refuse(connection, pageFor(error))),
  };
}

function send(response: ServerResponse, { status, headers, body }: Failure): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, headers).end(body);
}

function silent({ target: { port } }: Pass): () => never {
  return () => {
    const what = port === 'vscode' ? 'VS Code does not answer' : `Nothing answers HTTP on port ${port} of the sandbox`;
    throw new Refusal(502, `${what}. Start it again, and reload this page.`);
  };
}

/** A browser sends the cookie whichever page asks, and so for another preview too. Only the app's own pages may. */
function checkInitiator({ headers }: IncomingMessage, { origin }: Pass): void {
  const site = headers['sec-fetch-site'];
  // Over plain HTTP a browser does not say.
  const source = headers.origin ?? headers.referer ?? origin.origin;
  const isOwn = site
    ? site === 'same-origin' || site === 'none'
    : URL.canParse(source) && new URL(source).origin === origin.origin;
  if (!isOwn) throw new Refusal(403, 'Another site may not call this preview. Open it from the Glovebox console.');
}

/** A service worker for the whole origin would get our entry page and its ticket. One on a port would outlast its app. */
function checkWorker({ headers, url = '' }: IncomingMessage, { hasOwnPort }: Pass): void {
  if (!headers['service-worker']) return;
  const [path = ''] = url.split('?');
  if (!hasOwnPort && !ENTRY_PATH.startsWith(path.slice(0, path.lastIndexOf('/') + 1))) return;
  throw new Refusal(403, 'A preview cannot have this service worker.');
}

/** The sandbox is in use until the signal fires. An app went with its sandbox, but VS Code comes back for a new page. */
async function dial(held: Held, { target: { id, port } }: Pass, isSocket: boolean, left: AbortSignal): Promise<Duplex> {
  const mayStart = port === 'vscode' && !isSocket;
  const stopped = () => new Refusal(502, 'The sandbox has stopped. Start the app again, and reload this page.');
  const open = held.get(id);
  if (!open && !mayStart) throw stopped();
  const loan = open ? held.lend(open) : await held.borrow(id);
  const giveBack = () => loan[Symbol.dispose]();
  if (left.aborted) giveBack();
  left.throwIfAborted();
  left.addEventListener('abort', giveBack);
  if (loan.closed.aborted) throw stopped();

  const guest = await (mayStart ? loan.sandbox.lendGuest()() : loan.sandbox.runningGuest());
  if (!guest) throw stopped();
  if (mayStart) await startVsCode(guest);
  const slots = slotsOf.get(guest) ?? { requests: new Slots(MAX_REQUESTS), sockets: new Slots(MAX_SOCKETS) };
  slotsOf.set(guest, slots);
  if (isSocket && slots.sockets.isFull)
    throw new Refusal(429, `The sandbox has ${MAX_SOCKETS} sockets open. Close some.`);
  await (isSocket ? slots.sockets : slots.requests).take(left);
  left.throwIfAborted();
  const far = port === 'vscode' ? dialVsCode(guest) : guest.open({ op: 'connect', port });
  left.addEventListener('abort', () => far.destroy());
  return far;
}
