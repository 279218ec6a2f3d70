import { defineConfig } from 'vitest/config';

// The time limits only catch a hang. Speed is measured in bench/, never here.
export default defineConfig({
  test: {
    globalSetup: 'test/support/build-guest.js',
    projects: [
      {
        test: {
          name: 'quick',
          // They mostly wait for other processes.
          maxWorkers: 3,
          sequence: { groupOrder: 0 },
          include: ['src/**/*.test.ts', 'console/**/*.test.ts', 'test/*.test.ts'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'integration',
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
          include: ['test/integration/*.test.ts'],
          // The recordings, trajectories, benchmarks' samples and GitLab's description are not in this repository.
          exclude: [
            ...(process.env.GLOVEBOX_RECORDINGS ? [] : ['test/integration/recordings.test.ts']),
            ...(process.env.GLOVEBOX_MATRIX ? [] : ['test/integration/install-bare.test.ts']),
            ...(process.env.GLOVEBOX_TRAJECTORIES ? [] : ['test/integration/trajectories.test.ts']),
            ...(process.env.GLOVEBOX_GITLAB_OPENAPI ? [] : ['test/integration/gitlab-description.test.ts']),
            ...(process.env.GLOVEBOX_BENCHMARK_DATA ? [] : ['test/integration/samples-*.test.ts']),
          ],
          testTimeout: 900_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
