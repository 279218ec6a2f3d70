// Starting, reading and steering conversations.
import * as z from 'zod';
import * as Api from '../../api/conversations.js';
import { pastTheEnd } from '../../api/errors.js';
import { Flags } from '../../api/setup.js';
import { describeImage } from '../../model/images.js';
import { ApiError } from '../errors.js';
import { eventStream } from '../http/responses.js';
import { type Call, route, socketRoute } from '../http/route.js';
import { sendFrames } from '../http/sockets.js';
import { needToChange } from '../service/runs/steering.js';

const MAX_MESSAGE_BYTES = 64 * 2 ** 20;
const ONE = '/conversations/:id';
const reading = { method: 'get', needs: 'read' } as const;
const steering = { method: 'post', needs: 'steer', gives: Api.Detail } as const;
const STREAM = 'text/event-stream';

/** Each of them answers with where the conversation stands afterwards. */
async function after({ service, id }: Call, work: Promise<unknown>): Promise<Api.Detail> {
  await work;
  return service.catalog.detail(id);
}

/** A viewer that began past the end would miss the events up to there, and never know. */
async function framesFor({ service, id, query, signal }: Call<Api.StreamQuery>): Promise<AsyncGenerator<Api.Frame[]>> {
  const { after = 0 } = query;
  const { lastSeq } = await service.home.find(id);
  if (after > lastSeq) throw new ApiError('conflict', pastTheEnd(after, lastSeq));
  return service.feeds.watch(id, query, signal);
}

export const CONVERSATION_ROUTES = [
  route(
    {
      ...reading,
      name: 'listConversations',
      path: '/conversations',
      summary: 'Most recently active first',
      query: Api.ListQuery,
      gives: Api.ConversationPage,
    },
    ({ service, caller, query }) => service.list(caller, query),
  ),
  route(
    { ...reading, name: 'watchList', path: '/stream', summary: 'Changes to the list. Also a WebSocket', gives: STREAM },
    ({ service, caller, signal }) => eventStream(service.watchList(caller, signal)),
  ),
  route(
    {
      ...steering,
      name: 'createConversation',
      path: '/conversations',
      summary: 'With a message, it runs',
      body: Api.Start,
      maxBytes: MAX_MESSAGE_BYTES,
      status: 201,
    },
    async ({ service, caller, body }) =>
      service.catalog.detail(await service.steering.start(body, { owner: caller.user.name })),
  ),
  route(
    {
      ...steering,
      name: 'startAttempts',
      path: '/attempts',
      summary: 'Runs several attempts at one task',
      body: Api.StartAttempts,
      maxBytes: MAX_MESSAGE_BYTES,
      gives: Api.Standings,
      status: 201,
    },
    async ({ service: { attempts }, caller, body }) => attempts.standings(await attempts.start(body, caller.user.name)),
  ),
  route(
    {
      ...reading,
      name: 'getAttempts',
      path: `${ONE}/attempts`,
      summary: 'How the attempts stand, of which it is one',
      gives: Api.Standings,
    },
    ({ service, caller, id }) => service.attempts.standings(id, (each) => service.admit(caller, 'read', each)),
  ),
  route(
    { ...steering, name: 'demo', path: '/demo', summary: 'A scripted model fixes a sample project', status: 201 },
    async ({ service, caller }) => service.catalog.detail(await service.steering.demo(caller.user.name)),
  ),
  route(
    { ...reading, name: 'getConversation', path: ONE, summary: 'Where it stands', gives: Api.Detail },
    ({ service, id }) => service.catalog.detail(id),
  ),
  route(
    {
      method: 'delete',
      needs: 'own',
      audit: true,
      name: 'deleteConversation',
      path: ONE,
      summary: 'Stops it, and removes all but its workspace',
      query: z.object({ force: z.boolean().optional() }),
    },
    ({ service, id, params, query }) => {
      if (params.id !== id) throw new ApiError('invalid_request', 'To delete a conversation, give its whole id.');
      return service.steering.delete(id, query.force);
    },
  ),
  route(
    {
      ...reading,
      name: 'listEvents',
      path: `${ONE}/events`,
      summary: 'One page of its log',
      query: Api.EventQuery,
      gives: Api.EventPage,
    },
    ({ service, id, query }) => service.catalog.events(id, query),
  ),
  route(
    {
      ...reading,
      name: 'watch',
      path: `${ONE}/stream`,
      summary: 'Its events past `after`, then live. Also a WebSocket',
      query: Api.StreamQuery,
      gives: STREAM,
    },
    async (call) => eventStream(await framesFor(call)),
  ),
  route(
    {
      ...reading,
      name: 'getBlob',
      path: `${ONE}/blobs/:hash`,
      summary: 'A picture or a long result, or a part of it',
      query: z.object({ offset: Api.Seq.optional(), length: Api.Seq.optional() }),
      gives: '*/*',
    },
    async ({ service, id, params, query: { offset = 0, length } }) => {
      const bytes = await service.home.blob(id, params.hash ?? '');
      if (!bytes) throw new ApiError('not_found', 'This conversation has no such blob.');
      const headers = { 'content-type': describeImage(bytes)?.mediaType ?? 'application/octet-stream' };
      return new Response(bytes.slice(offset, length === undefined ? undefined : offset + length), { headers });
    },
  ),
  route(
    {
      ...reading,
      name: 'getMetrics',
      path: `${ONE}/metrics`,
      summary: 'Tokens and cost, in all and by step',
      gives: Api.Charges,
    },
    ({ service, id }) => service.catalog.charges(id),
  ),
  route(
    {
      ...steering,
      name: 'send',
      path: `${ONE}/messages`,
      summary: 'Gives the agent a message',
      body: Api.Send,
      maxBytes: MAX_MESSAGE_BYTES,
    },
    (call) => after(call, call.service.steering.send(call.id, call.body)),
  ),
  route({ ...steering, name: 'run', path: `${ONE}/run`, summary: 'Starts or queues a run', body: Api.Run }, (call) =>
    after(call, call.service.steering.run(call.id, call.body)),
  ),
  route({ ...steering, name: 'stop', path: `${ONE}/stop`, summary: 'Interrupts the run' }, (call) =>
    after(call, call.service.steering.stop(call.id)),
  ),
  route({ ...steering, name: 'pause', path: `${ONE}/pause`, summary: 'Ends the run after its step' }, (call) =>
    after(call, call.service.steering.pause(call.id)),
  ),
  route(
    { ...steering, name: 'close', path: `${ONE}/close`, summary: 'Ends its idle sandbox, and lets it go' },
    (call) => after(call, call.service.steering.close(call.id)),
  ),
  route(
    {
      ...steering,
      name: 'answer',
      path: `${ONE}/answer`,
      summary: 'Approves or rejects the action that waits',
      body: Api.Answer,
      audit: 'body',
    },
    (call) => after(call, call.service.steering.answer(call.id, call.body)),
  ),
  route(
    {
      ...steering,
      method: 'patch',
      name: 'configure',
      path: `${ONE}/settings`,
      summary: 'Changes its model, its policy or another setting',
      query: z.object({ run: z.boolean().optional() }),
      body: Flags,
      audit: 'body',
    },
    async (call) => {
      const { service, caller, id, body, query } = call;
      await service.admit(caller, needToChange(body), id);
      return after(call, service.steering.configure(id, body, { run: query.run ?? true }));
    },
  ),
];

export const STREAM_SOCKETS = [
  socketRoute({ path: '/stream', needs: 'read' }, async ({ service, caller, signal }) => {
    return (socket) => sendFrames(socket, service.watchList(caller, signal));
  }),
  socketRoute({ path: `${ONE}/stream`, needs: 'read', query: Api.StreamQuery }, async (call) => {
    const frames = await framesFor(call);
    return (socket) => sendFrames(socket, frames);
  }),
];
