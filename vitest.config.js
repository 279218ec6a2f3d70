import { defineConfig } from 'vitest/config';

// The time limits only catch a hang. Speed is measured in bench/, never here.
export default defineConfig({
  test: {
    globalSetup: 'test/support/build-guest.js',
    projects: [
      {
        test: {
          name: 'quick',
          include: ['src/**/*.test.ts', 'test/*.test.ts'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'integration',
          include: ['test/integration/*.test.ts'],
          // The recordings are not in this repository.
          exclude: process.env.GLOVEBOX_RECORDINGS ? [] : ['test/integration/recordings.test.ts'],
          testTimeout: 900_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
