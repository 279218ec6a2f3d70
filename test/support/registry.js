// A registry of one image, which sends its layer slowly. `node registry.js ROOTFS.tar PORT`
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';

const PIECES = 10;
const PAUSE_MS = 250;
const MANIFEST = 'application/vnd.docker.distribution.manifest.v2+json';

const digestOf = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const describe = (mediaType, bytes) => ({ mediaType, size: bytes.length, digest: digestOf(bytes) });

// The padding makes it a layer that no engine has yet.
const tar = Buffer.concat([readFileSync(process.argv[2]), Buffer.alloc(10_240)]);
const layer = gzipSync(tar);
const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
const rootfs = { type: 'layers', diff_ids: [digestOf(tar)] };
const config = Buffer.from(JSON.stringify({ architecture, os: 'linux', config: {}, rootfs }));
const manifest = JSON.stringify({
  schemaVersion: 2,
  mediaType: MANIFEST,
  config: describe('application/vnd.docker.container.image.v1+json', config),
  layers: [describe('application/vnd.docker.image.rootfs.diff.tar.gzip', layer)],
});

async function respond({ url }, response) {
  if (url === '/v2/') return response.end('{}');
  if (url.startsWith('/v2/slow/manifests/')) return response.setHeader('content-type', MANIFEST).end(manifest);
  if (url.endsWith(digestOf(config))) return response.end(config);
  if (!url.endsWith(digestOf(layer))) return response.writeHead(404).end('{"errors":[{"code":"MANIFEST_UNKNOWN"}]}');
  const size = Math.ceil(layer.length / PIECES);
  for (let at = 0; at < layer.length; at += size) {
    response.write(layer.subarray(at, at + size));
    await sleep(PAUSE_MS);
  }
  return response.end();
}

createServer(respond).listen(Number(process.argv[3]), '127.0.0.1', () => console.log('ready'));
