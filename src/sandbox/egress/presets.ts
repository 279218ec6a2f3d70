// The hosts behind each `@PRESET`: an ecosystem's index, and where it sends its clients for the files.

const web = (...hosts: string[]): string[] => hosts.flatMap((host) => [`${host}:443`, `${host}:80`]);

export const PRESETS = new Map([
  ['@npm', web('registry.npmjs.org', 'registry.yarnpkg.com', 'repo.yarnpkg.com', 'nodejs.org')],
  ['@pypi', web('pypi.org', 'pypi.python.org', 'files.pythonhosted.org')],
  ['@conda', web('conda.anaconda.org', 'repo.anaconda.com')],
  ['@cargo', web('crates.io', 'index.crates.io', 'static.crates.io', 'static.rust-lang.org')],
  ['@go', web('proxy.golang.org', 'sum.golang.org', 'go.dev', 'dl.google.com')],
  ['@maven', web('repo.maven.apache.org', 'repo1.maven.org')],
  ['@gradle', web('services.gradle.org', 'plugins.gradle.org', 'plugins-artifacts.gradle.org')],
  ['@rubygems', web('rubygems.org', 'index.rubygems.org')],
  ['@nuget', web('api.nuget.org', 'globalcdn.nuget.org')],
  ['@composer', web('packagist.org', 'repo.packagist.org', 'getcomposer.org')],
  ['@debian', web('deb.debian.org', 'security.debian.org')],
  ['@ubuntu', web('archive.ubuntu.com', '*.archive.ubuntu.com', 'security.ubuntu.com', 'ports.ubuntu.com')],
  ['@alpine', web('dl-cdn.alpinelinux.org')],
  [
    '@github',
    [
      ...web('github.com', 'api.github.com', 'codeload.github.com', '*.githubusercontent.com'),
      'github.com:22',
      'ssh.github.com:443',
    ],
  ],
  ['@gitlab', [...web('gitlab.com'), 'gitlab.com:22']],
]);
