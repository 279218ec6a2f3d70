// Loaded into the server. At each line on standard input it collects garbage, and writes down what the heap still holds.
import { renameSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapCodeStatistics } from 'node:v8';

createInterface(process.stdin).on('line', async (file) => {
  // What a finalizer lets go of is freed only by a later collection.
  for (let round = 0; round < 3; round++) {
    globalThis.gc?.();
    await sleep(50);
  }
  const { code_and_metadata_size, bytecode_and_metadata_size } = getHeapCodeStatistics();
  const code = code_and_metadata_size + bytecode_and_metadata_size;
  writeFileSync(`${file}.new`, JSON.stringify({ ...process.memoryUsage(), code }));
  renameSync(`${file}.new`, file);
});
process.stdin.unref();
