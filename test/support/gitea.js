// A real Gitea on loopback, driven as forges.js describes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LABELS, pushFiles, USERS } from './forges/seed.js';
import { fromCondaForge, run } from './programs.js';
import { removeFolder } from './scratch.js';

const PASSWORD = 'made-up-password-91c2';
/** The least that docs/pull-requests.md asks for. */
const SCOPES = ['write:repository', 'write:issue', 'read:user'];

const settings = (root, port, largestPage) => `
RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = ${root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[repository]
ROOT = ${root}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 120
[api]
MAX_RESPONSE_ITEMS = ${largestPage}
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Info
logger.router.MODE =
`;

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Another process can take the port first, so it gets several tries. */
async function serve(program, root, options, largestPage, triesLeft = 3) {
  const port = await freePort();
  writeFileSync(join(root, 'app.ini'), settings(root, port, largestPage));
  const child = spawn(program, ['web', '--config', join(root, 'app.ini')], options);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output = (output + chunk).slice(-20_000);
    });
  }
  const url = `http://127.0.0.1:${port}`;
  const isUp = async () => (await (await fetch(`${url}/api/healthz`)).json()).status === 'pass';
  while (child.exitCode === null && child.signalCode === null) {
    // It says this just before it listens.
    if (output.includes('Starting new Web server') && (await isUp().catch(() => false))) return { child, url };
    await sleep(50);
  }
  if (triesLeft === 0) throw new Error(`Gitea did not start:\n${output}`);
  return serve(program, root, options, largestPage, triesLeft - 1);
}

function controlsOf(api, repo, push) {
  const pull = (number) => api('GET', `${repo}/pulls/${number}`);
  return {
    push,
    async openIssue({ title, text: body = '', as }) {
      const { number, html_url: url } = await api('POST', `${repo}/issues`, { title, body }, as);
      return { kind: 'issue', number, url };
    },
    async openPull({ branch: head, title, text: body = '', as }) {
      const { number, html_url: url } = await api('POST', `${repo}/pulls`, { head, base: 'main', title, body }, as);
      return { kind: 'pull', number, url };
    },
    closePull: (number) => api('PATCH', `${repo}/pulls/${number}`, { state: 'closed' }),
    label: ({ number }, name, as) => api('POST', `${repo}/issues/${number}/labels`, { labels: [name] }, as),
    async unlabel({ number }, name) {
      const { id } = (await api('GET', `${repo}/labels`)).find((label) => label.name === name);
      await api('DELETE', `${repo}/issues/${number}/labels/${id}`);
    },
    comment: ({ number }, body, as) => api('POST', `${repo}/issues/${number}/comments`, { body }, as),
    review(number, { text: body, path, line = 1, as }) {
      const fields = path ? { comments: [{ path, body, new_position: line }] } : { body };
      return api('POST', `${repo}/pulls/${number}/reviews`, { event: 'COMMENT', ...fields }, as);
    },
    async failCheck(number, { name: context, details: description }) {
      const { head } = await pull(number);
      await api('POST', `${repo}/statuses/${head.sha}`, { state: 'failure', context, description });
    },
    addWebhook(url, secret) {
      const events = ['issues', 'issue_comment', 'pull_request', 'status'];
      const config = { url, secret, content_type: 'json' };
      return api('POST', `${repo}/hooks`, { type: 'gitea', active: true, events, config });
    },
    async pulls() {
      const pulls = await api('GET', `${repo}/pulls?state=all&sort=oldest&limit=50`);
      return pulls.map(({ number, title, body: text, head, draft: isDraft, state }) => ({
        number,
        title: title.replace(/^WIP: /, ''),
        text,
        branch: head.label,
        commit: head.sha,
        isDraft,
        state,
      }));
    },
    async comments({ number }) {
      const comments = await api('GET', `${repo}/issues/${number}/comments`);
      return comments.map(({ user, body }) => ({ author: user.login, text: body }));
    },
    labels: async ({ number }) => (await api('GET', `${repo}/issues/${number}/labels`)).map(({ name }) => name),
  };
}

export async function startGitea(skip, { largestPage = 50 } = {}) {
  const program = join(await fromCondaForge('gitea=1.25.5', skip), 'gitea');
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'glovebox-gitea-')));
  const options = { cwd: root, env: { PATH: process.env.PATH, HOME: root, USER: userInfo().username } };
  const { child, url } = await serve(program, root, options, largestPage);
  const closed = once(child, 'close');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const { bot, maintainer, stranger } = USERS;

  async function api(method, path, body, as = maintainer) {
    const authorization = `Basic ${btoa(`${as}:${PASSWORD}`)}`;
    const headers = { authorization, 'content-type': 'application/json', connection: 'close' };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${response.status} to ${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }

  const first = ['--admin', '--username', maintainer, '--password', PASSWORD, '--email', `${maintainer}@example.com`];
  await run(program, ['admin', 'user', 'create', '--config', join(root, 'app.ini'), ...first], options);
  for (const username of [bot, stranger]) {
    const email = `${username}@example.com`;
    await api('POST', '/admin/users', { username, email, password: PASSWORD, must_change_password: false });
  }
  const { sha1: token } = await api('POST', `/users/${bot}/tokens`, { name: 'glovebox', scopes: SCOPES }, bot);
  let count = 0;

  async function createRepository(files = { 'README.md': 'A shop.\n' }) {
    const name = `shop-${++count}`;
    const path = `${maintainer}/${name}`;
    const repo = `/repos/${path}`;
    await api('POST', '/user/repos', { name, private: true, default_branch: 'main' });
    await api('PUT', `${repo}/collaborators/${bot}`, { permission: 'write' });
    await api('PUT', `${repo}/collaborators/${stranger}`, { permission: 'read' });
    for (const label of LABELS) await api('POST', `${repo}/labels`, { name: label, color: '#336699' });
    const remote = `${url.replace('//', `//${maintainer}:${PASSWORD}@`)}/${path}.git`;
    const push = (branch, changed) => pushFiles(root, remote, branch, changed);
    await push('main', files);
    const gitDir = join(root, 'repositories', `${path}.git`);
    return { url: `${url}/${path}`, path, gitDir, ...controlsOf(api, repo, push) };
  }

  async function stop() {
    process.off('exit', kill);
    kill();
    await closed;
    await removeFolder(root);
  }
  const env = { GITEA_URL: url, GITEA_TOKEN: token };
  return { kind: 'gitea', url, env, token, ...USERS, api, createRepository, stop };
}
