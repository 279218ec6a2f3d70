import { join } from 'node:path';
import { ROOT } from './cli.js';
import { cached, run } from './programs.js';

/** The path of a real model in GGUF, small enough for any machine. */
export async function smallModel() {
  const folder = await cached('smollm2-135m', async (venv) => {
    await run('python3', ['-m', 'venv', venv]);
    await run(join(venv, 'bin/pip'), ['install', 'gguf==0.19.0', 'huggingface_hub', 'ml_dtypes', 'safetensors']);
    const convert = [
      join(ROOT, 'test/support/smollm_to_gguf.py'),
      'HuggingFaceTB/SmolLM2-135M-Instruct',
      join(venv, 'model.gguf'),
    ];
    await run(join(venv, 'bin/python'), convert);
  });
  return join(folder, 'model.gguf');
}
