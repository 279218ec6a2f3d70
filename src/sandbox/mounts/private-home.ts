// The agent's home, which has the same path on every back end, and how package managers are led to install there.
export const HOME = '/run/glovebox/home';

export const PRIVATE_PROGRAMS = [`${HOME}/.local/bin`, `${HOME}/.cargo/bin`, `${HOME}/go/bin`];
export const PRIVATE_INSTALLS = {
  NPM_CONFIG_PREFIX: `${HOME}/.local`,
  NPM_CONFIG_UPDATE_NOTIFIER: 'false',
  // The system's packages are read-only, so pip installs under the private home and can break nothing.
  PIP_BREAK_SYSTEM_PACKAGES: '1',
  PIP_ROOT_USER_ACTION: 'ignore',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  // The cache and the workspace are different mounts, and a hard link cannot cross them.
  UV_LINK_MODE: 'copy',
  // Go would make its cache read-only, and the conversation could not be deleted.
  GOFLAGS: '-modcacherw',
};
