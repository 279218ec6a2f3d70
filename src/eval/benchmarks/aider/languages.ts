// How each of the six languages is tested. `prepare` comes before any of the agent's code.
import * as z from 'zod';

export const LanguageName = z.enum(['cpp', 'go', 'java', 'javascript', 'python', 'rust']);
export type LanguageName = z.infer<typeof LanguageName>;

export interface Language {
  /** What must be on the PATH. */
  program: string;
  /** Whether its tools fetch packages. */
  fetches?: boolean;
  prepare?: string;
  /** A folder in which the solution may have further files. */
  sources?: string;
  test: string;
  /** Exercism ships all but the first test switched off. */
  switchOn?(tests: string): string;
  /** Whether the runner got as far as its summary. A solution can end the process with status 0 before that. */
  ranToEnd: RegExp;
}

export const LANGUAGES: Record<LanguageName, Language> = {
  cpp: {
    program: 'cmake',
    test: 'cmake -S . -B build -DEXERCISM_RUN_ALL_TESTS=1 -G "Unix Makefiles" && make -C build',
    ranToEnd: /All tests passed/,
  },
  // A new sandbox has yet to compile the standard library, which is not to count against the solution's time.
  go: { program: 'go', prepare: 'go build testing', test: 'go test ./...', ranToEnd: /^ok\s/m },
  java: {
    program: 'java',
    fetches: true,
    sources: 'src/main/java',
    test: 'sh ./gradlew test',
    switchOn: (tests) => tests.replace(/@Disabled\b(\([^)]*\))?/g, ''),
    ranToEnd: /BUILD SUCCESSFUL/,
  },
  javascript: {
    program: 'npm',
    fetches: true,
    prepare: '[ -d /node_modules/jest ] || npm install --no-audit --no-fund --ignore-scripts',
    test: 'npm test',
    switchOn: (tests) => tests.replace(/\bxtest\(/g, 'test('),
    ranToEnd: /^Tests: .*\d passed/m,
  },
  python: { program: 'pytest', test: 'pytest', ranToEnd: /\d passed/ },
  rust: {
    program: 'cargo',
    fetches: true,
    test: 'cargo test -- --include-ignored',
    ranToEnd: /^test result: ok\. [1-9]/m,
  },
};
