// OpenHands' own packages, at pinned versions: its four for Python, and its TypeScript client.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { cached, fromCondaForge, run } from './programs.js';

const REQUIREMENTS = fileURLToPath(new URL('openhands/requirements.txt', import.meta.url));

/** Give these to every program of theirs, so that it sends no telemetry and downloads no prices or skills. */
export const OFFLINE = {
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
  ANONYMIZED_TELEMETRY: 'false',
  BROWSER_USE_CLOUD_SYNC: 'false',
  FASTMCP_CHECK_FOR_UPDATES: 'off',
  OTEL_SDK_DISABLED: 'true',
  HF_HUB_OFFLINE: '1',
  DO_NOT_TRACK: '1',
  OPENHANDS_SUPPRESS_BANNER: '1',
};

/**
 * `python` imports all four. The agent server is `python -m openhands.agent_server`. `base` is what the venv needs.
 * @param {(reason: string) => void} skip
 */
export async function installOpenHands(skip) {
  const interpreter = join(await fromCondaForge('python=3.12.15', skip), 'python');
  const version = createHash('sha256').update(readFileSync(REQUIREMENTS)).digest('hex').slice(0, 8);
  const folder = await cached(`openhands-${version}`, async (venv) => {
    const uv = join(await fromCondaForge('uv=0.12.21', skip), 'uv');
    await run(uv, ['venv', '--quiet', '--python', interpreter, venv]);
    await run(uv, ['pip', 'install', '--quiet', '--no-deps', '--python', venv, '--requirement', REQUIREMENTS]);
  });
  return { python: join(folder, 'bin/python'), folder, base: join(interpreter, '../..') };
}

/** It is no development dependency, since one of its own has an install script that calls a web service. */
export async function importTypeScriptClient() {
  const packages = ['@openhands/typescript-client@1.61.0', '@openrouter/sdk@1.3.19', 'ws@8.23.4'];
  const folder = await cached('openhands-typescript-1.61.0', (prefix) =>
    run('npm', ['install', '--prefix', prefix, '--ignore-scripts', '--no-audit', '--no-fund', ...packages]),
  );
  return import(pathToFileURL(join(folder, 'node_modules/@openhands/typescript-client/dist/index.js')).href);
}
