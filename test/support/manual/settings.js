// What docs/reference.md says beyond `--help`. Tests hold each entry to the code.

const model = (option) => `new Model(name, { ${option} })`;
const sandbox = (option) => `workspace.sandbox.${option}`;

/** The SDK's form of each setting: a path in the options of a conversation, or a call. Null if it has none. */
export const SDK_OPTIONS = {
  agent: 'agent',
  model: 'new Model(name)',
  'base-url': model('baseUrl'),
  'context-window': model('contextWindow'),
  'max-output-tokens': model('maxOutputTokens'),
  'reasoning-effort': model('reasoningEffort'),
  temperature: model('temperature'),
  retries: model('retries'),
  'model-timeout': model('timeoutSeconds'),
  'tool-calls': model('toolCalls'),
  'fallback-model': model('fallback'),
  'fallback-base-url': model('fallback'),
  'media-model': 'mediaModel',
  'openhands-settings': null,
  'max-iterations': 'limits.iterations',
  'max-budget': 'limits.budget',
  'max-time': 'limits.seconds',
  'delegation-depth': 'delegationDepth',
  'disable-tool': 'disabledTools',
  'stuck-detection': 'stuckDetection',
  workspace: 'workspace.path',
  mode: 'workspace.mode',
  plan: 'plan',
  volume: sandbox('volumes'),
  workdir: sandbox('workdir'),
  hooks: 'hooks',
  checkpoints: 'checkpoints.maxBytes',
  sandbox: sandbox('name'),
  image: sandbox('image'),
  dockerfile: sandbox('dockerfile'),
  package: sandbox('packages'),
  extra: sandbox('extras'),
  runtime: sandbox('runtime'),
  ssh: sandbox('ssh'),
  'hosted-url': sandbox('hostedUrl'),
  'hosted-api': sandbox('hostedApi'),
  'hosted-size': sandbox('hostedSize'),
  'kube-context': sandbox('kubeContext'),
  'kube-namespace': sandbox('kubeNamespace'),
  'kube-storage': sandbox('kubeStorage'),
  'kube-storage-class': sandbox('kubeStorageClass'),
  'kube-helper-image': sandbox('kubeHelperImage'),
  'kube-pull-secret': sandbox('kubePullSecret'),
  'kube-policy': sandbox('kubePolicy'),
  memory: sandbox('memory'),
  cpus: sandbox('cpus'),
  pids: sandbox('pids'),
  env: sandbox('forwardEnv'),
  secret: 'secrets',
  'startup-timeout': sandbox('startupSeconds'),
  network: 'workspace.network.mode',
  'allow-host': 'workspace.network.allowHosts',
  service: 'workspace.network.services',
  port: 'workspace.network.ports',
  'git-remote': 'workspace.network.gitRemotes',
  'join-network': sandbox('joinNetwork'),
  'mcp-config': 'mcpFiles',
  'repository-mcp': 'repositoryMcp',
  verify: 'verify.command',
  'verify-tries': 'verify.tries',
  'verify-time': 'verify.seconds',
  confirm: 'confirmation.mode',
  'confirm-threshold': 'confirmRisky({ threshold })',
  'confirm-unknown': 'confirmRisky({ askWhenUnknown })',
  'confirm-model': 'modelAnalyzer(model)',
  allow: 'confirmation.rules.allow',
  ask: 'confirmation.rules.ask',
  deny: 'confirmation.rules.deny',
  condenser: 'condenser',
  'condenser-model': 'summarizingCondenser({ model })',
  'condenser-max-size': 'summarizingCondenser({ maxSize })',
  'condenser-keep-first': 'summarizingCondenser({ keepFirst })',
};

/** The pages that explain each group of settings. */
export const PAGES = {
  Model: '[models](models.md) and [other agents](other-agents.md)',
  Limits: '[long runs](long-runs.md) and [sub-agents](delegation.md)',
  Workspace: '[the workspace](workspace.md), [hooks](skills.md) and [checkpoints](checkpoints.md)',
  Sandbox:
    '[the sandbox](sandbox.md), [containers](containers.md), [other machines](remote.md) and [Kubernetes](kubernetes.md)',
  Network: '[the network](network.md)',
  MCP: '[MCP servers](mcp.md)',
  Verification: '[verification](long-runs.md#verification)',
  Approvals: '[approvals](approvals.md)',
  'Long runs': '[the window](long-runs.md#the-window)',
};

const oidc = ['ISSUER', 'CLIENT_ID', 'CLIENT_SECRET', 'CLIENT_AUTH', 'SCOPES', 'NAME_CLAIM', 'GROUPS_CLAIM', 'LABEL'];
const saml = ['URL', 'ISSUER', 'CERTIFICATE', 'NAME_ATTRIBUTE', 'GROUPS_ATTRIBUTE', 'LABEL'];
const prefixed = (prefix, names) => names.map((name) => `${prefix}${name}`).join(' ');

export const VARIABLES = [
  ['LLM_MODEL LLM_BASE_URL', 'The settings `model` and `base-url`'],
  [
    'LLM_API_KEY LLM_FALLBACK_API_KEY',
    "The model's key, and [its fallback's](models.md#fallback). Default: [the provider's usual variable](models.md#providers).",
  ],
  [
    'AWS_REGION AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION',
    '[Bedrock and Vertex AI](models.md#providers)',
  ],
  ['GLOVEBOX_HOME', '[The state folder](log.md#storage). Default: `glovebox` in `XDG_DATA_HOME` or `~/.local/share`.'],
  [
    'GLOVEBOX_CONFIG',
    '[The config file](command-line.md#settings). Default: `glovebox/config.yaml` in `XDG_CONFIG_HOME` or `~/.config`.',
  ],
  ['GLOVEBOX_DATABASE_URL', 'Keeps logs and records in [PostgreSQL](cluster.md#postgresql)'],
  ['GLOVEBOX_SKILLS', 'A further folder of [skills](skills.md#skills)'],
  ['GLOVEBOX_OVERLAY', '`copy` makes each [overlay](workspace.md#overlay) a copy'],
  ['GLOVEBOX_DEBUG', 'Adds a stack trace to an error'],
  ['NO_COLOR FORCE_COLOR', 'Turn colour off, or on where the output is no terminal'],
  [
    'HTTPS_PROXY HTTP_PROXY NO_PROXY',
    'Your own proxy, for [models](models.md#options) and [the sandbox](network.md#policy)',
  ],
  ['DOCKER_HOST KUBECONFIG', 'Where [the engine](containers.md) or [the cluster](kubernetes.md#access) is'],
  ['GLOVEBOX_HOSTED_API_KEY', 'The key for [a rented sandbox](remote.md#a-rented-sandbox)'],
  ['GLOVEBOX_TOKEN', "[The server's token](server.md#signing-in), or the one that `run --server` sends"],
  ['PROJECTS_PATH', 'As `serve --projects`'],
  ['GLOVEBOX_SECRET_KEY GLOVEBOX_SECRET_KEY_FILE', "[Encrypt](teams.md#encryption) a server's stored secrets"],
  ['GLOVEBOX_REPLICA_URL GLOVEBOX_LEASE_SECONDS', '[Replicas](cluster.md#replicas)'],
  ['GLOVEBOX_METRICS_TOKEN', 'Opens only [`/metrics`](operations.md#probes)'],
  [
    'OTEL_EXPORTER_OTLP_ENDPOINT OTEL_EXPORTER_OTLP_TRACES_ENDPOINT OTEL_EXPORTER_OTLP_PROTOCOL',
    '[Traces](operations.md#traces)',
  ],
  [
    'GLOVEBOX_ADMIN_GROUPS GLOVEBOX_MEMBER_GROUPS GLOVEBOX_VIEWER_GROUPS',
    "[Roles](teams.md#roles) from an identity provider's groups",
  ],
  [prefixed('GLOVEBOX_OIDC_', oidc), '[OpenID Connect](teams.md#openid-connect)'],
  [prefixed('GLOVEBOX_SAML_', saml), '[SAML](teams.md#saml)'],
  [
    'GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITLAB_TOKEN GITEA_TOKEN FORGEJO_TOKEN GITHUB_APP_ID GITHUB_APP_PRIVATE_KEY',
    "[A forge's token](pull-requests.md#tokens)",
  ],
  ['GITHUB_SERVER_URL GH_HOST GITLAB_URL GITLAB_HOST GITEA_URL FORGEJO_URL', 'The server that gets that token'],
  ['GLOVEBOX_FORGE_TOKEN', 'For `run --issue`, on any forge'],
  ['HF_TOKEN HF_ENDPOINT', '[Data sets](evaluation.md#data) on Hugging Face'],
  [
    'OPENHANDS_PERSISTENCE_DIR SANDBOX_VOLUMES SANDBOX_VOLUME_OVERLAYS',
    "[OpenHands' variables](openhands.md#variables-and-settings), where the rest of them are",
  ],
].map(([names, meaning]) => ({ names: names.split(' '), meaning }));

/** Glovebox sets these for its own parts, and no user does. */
export const INTERNAL_VARIABLES = /^GLOVEBOX_(?:MODEL_KEY|NO_\w+|PRIVATE_HOSTS|PUBLISHING_TOKEN|SCRATCH_WORKSPACE)$/;
