// The limits in docs/reference.md. `{place NAME}` is that constant, in the source file whose path holds `place`.
export const LIMITS = {
  'Runs and their settings': [
    ['A task or a message', '{conversation/ MAX_MESSAGE_CHARACTERS} characters'],
    ['Its pictures', '{conversation/ MAX_IMAGES}, of {conversation/ MAX_IMAGE_BYTES} each'],
    ["A setting's value", '{choices/ MAX_VALUE_CHARACTERS} characters'],
    ['JSON from a model, a server, a log or a file', '{events/json MAX_JSON_DEPTH} levels deep'],
    ['A list of values', '{host/ MAX_ITEMS} items'],
    ['`--max-time`', '{conversation/settings MAX_SECONDS}'],
    ['The config file', '{config-file MAX_BYTES}'],
    ["A file of OpenHands' settings", '{choices/openhands MAX_BYTES}'],
    [
      'Secrets',
      '{safety/secrets MAX_SECRETS}, of {safety/secrets MIN_CHARACTERS} to {safety/secrets MAX_CHARACTERS} characters',
    ],
    ['Rules', '{safety/ MAX_RULES} in each list, of {safety/ MAX_RULE_CHARACTERS} characters each'],
    [
      'A command that the patterns rate',
      '{shell/script MAX_COMMANDS} simple commands, {shell/script MAX_DEPTH} wrappers deep, and {shell/script MAX_MILLISECONDS} of parsing. Past that its risk is unknown.',
    ],
    ['An action that a model rates', '{safety/ MAX_ACTION_CHARACTERS} characters. Past that its risk is high.'],
    ['Analyzers in an ensemble', '{safety/ MAX_ANALYZERS}'],
    ['`--attempts`', '{attempts/ MAX_ATTEMPTS}'],
    ['Sub-agents at once', '{side-by-side AT_ONCE} for each agent. Further calls wait.'],
    [
      "A sub-agent's steps",
      '{delegation/ DEFAULT_ITERATIONS}, unless it has a limit of its own, and no more than `--max-iterations`',
    ],
    ["A sub-agent's task", '{tools/ MAX_TASK_CHARACTERS} characters'],
    ['Open sessions of an IDE', '{interop/ MAX_SESSIONS}'],
    ['A message from another agent', '{acp/connection MAX_MESSAGE_BYTES}'],
    [
      "Another agent's requests to its model",
      '{model-gateway MAX_AT_ONCE} at once, of {model-gateway MAX_REQUEST_BYTES} each',
    ],
  ],
  Models: [
    ['A key; a base URL', '{model/ MAX_KEY_LENGTH} printable ASCII characters; {model/ MAX_URL_LENGTH} characters'],
    ['A reply, on the wire', '{model/ MAX_REPLY bytes}'],
    [
      'An image',
      '{album MAX_BYTES}, and {album MAX_PIXELS} pixels a side. A larger one is replaced by a line of text.',
    ],
    ['A recording', '{album MAX_AUDIO_BYTES}'],
  ],
  Tools: [
    ['A command', '{tools/terminal MAX_COMMAND_CHARACTERS} characters'],
    [
      'Its `timeout`',
      '{tools/terminal DEFAULT_TIMEOUT_SECONDS} by default, and {tools/terminal MAX_TIMEOUT_SECONDS} at most',
    ],
    ['A line that is typed into it', '{tools/terminal MAX_INPUT_LINE_BYTES}'],
    ['Its output, as the model sees it', '{tools/terminal MAX_OUTPUT_CHARACTERS} characters: the start and the end'],
    [
      'Its output, in a file',
      'The first {shell/ HEAD_BYTES} and the last {shell/ TAIL_BYTES}. The newest {shell/ KEPT_OUTPUT_FILES} files are kept.',
    ],
    ['A file in the editor', '{tools/editor/ MAX_FILE_BYTES}, with a path of {tools/editor/ MAX_PATH_BYTES}'],
    [
      'A view of it',
      '{tools/editor/ VIEW_CHARACTERS} characters, and {editor/view LINE_CHARACTERS} a line. It names the line to continue from.',
    ],
    ['A view of a folder', '{tools/editor/ TOP_ENTRIES} entries, and {tools/editor/ NESTED_ENTRIES} in each subfolder'],
    ["An edit's diff in the log", '{editor/diff MAX_LINES} lines or {editor/diff MAX_BYTES}'],
    [
      'A patch',
      '{tools/patch/ MAX_CHARACTERS} characters, {tools/patch/ MAX_HUNKS} hunks, and {tools/patch/ MAX_CHANGES} changed places in a file',
    ],
    ['Its files', '{tools/patch/ MAX_FILES}, of {tools/patch/ MAX_LOADED_BYTES} together'],
    ["A file's size, times its hunks", '{tools/patch/ MAX_WORK bytes}, so a large file takes fewer'],
    ['A Python cell', '{ipython/ MAX_CODE_CHARACTERS} characters, and {ipython/ MAX_OUTPUT_CHARACTERS} of output'],
    ['Its `timeout`', '{ipython/ DEFAULT_TIMEOUT_SECONDS} by default, and {ipython/ MAX_TIMEOUT_SECONDS} at most'],
    ['Its images', '{ipython/ MAX_IMAGES}, of {ipython/ MAX_IMAGE_BYTES} each'],
    ["The browser's `code`", '{tools/browser/ MAX_CALLS} calls, in {tools/browser/ MAX_CODE_CHARACTERS} characters'],
    ['A wait; `keyboard_type`', '{tools/browser/ MAX_WAIT_MS}; {tools/browser/ MAX_TYPED_CHARACTERS} characters'],
    [
      "A page's tree",
      '{tools/browser/ MAX_SHOWN_CHARACTERS} characters for the model, and {protocol/ MAX_TREE_CHARACTERS} in a file',
    ],
    ['Tabs', '{protocol/ MAX_TABS}'],
    ['Tasks in the tracker', '{tools/ MAX_TASKS}'],
    ['The result of any tool', '{conversation/ MAX_RESULT_CHARACTERS} characters'],
    ['`sandbox.exec` in a tool of your own', '{sandbox/ MAX_EXEC_OUTPUT_BYTES} of output'],
  ],
  'Instructions, skills, hooks and MCP': [
    ['A file of instructions', 'The agent gets its first {agent/guidance MAX_CHARACTERS} characters.'],
    ['Skills', '{agent/ MAX_SKILLS}'],
    [
      "A skill's name; its description",
      '{skills/ MAX_NAME_CHARACTERS} characters; cut at {skills/ MAX_DESCRIPTION_CHARACTERS}, and at {skills/ MAX_LISTED_CHARACTERS} for all',
    ],
    ['Microagents that always apply', '{skills/ MAX_ALWAYS_CHARACTERS} characters in all'],
    ['The folder of a skill of your own', '{skills/ MAX_FILES} files and {skills/own MAX_BYTES}'],
    [
      'Sub-agents in a folder',
      '{agent/ MAX_SUBAGENTS}, with {src/agent/ MAX_INSTRUCTION_CHARACTERS} characters of instructions each',
    ],
    ['The set-up script', '{repository/ MAX_SETUP_BYTES}, and {conversation/ SETUP_SECONDS} to run'],
    ['A file of hooks', '{repository/ MAX_HOOKS_BYTES} and {repository/ MAX_HOOKS} hooks'],
    ["A hook's `timeout`", '{hooks-file DEFAULT_SECONDS} by default, and {hooks-file MAX_SECONDS} at most'],
    [
      "A hook's output",
      'It is stopped after {repository/ MAX_PRINTED_CHARACTERS} characters. The last {run-hook SHOWN_CHARACTERS} of each stream are logged.',
    ],
    ['A file of MCP servers', '{mcp/ MAX_CONFIG_BYTES} and {mcp/ MAX_SERVERS} servers'],
    ['Their tools, together', '{mcp/ MAX_TOOLS}. A warning names the first that is left out.'],
    ["A tool's description; its schema", '{mcp/ MAX_DESCRIPTION_CHARACTERS} characters; {mcp/ MAX_SCHEMA_CHARACTERS}'],
    ["A server's `timeout` or `startupTimeout`", '{mcp/ MAX_SECONDS}'],
    ['A message from a server', '{mcp/ MAX_MESSAGE_BYTES}'],
  ],
  'Sandbox and network': [
    [
      '`--memory`; `--cpus`; `--pids`',
      'At least {sandbox/settings memory bytes}; {sandbox/settings cpus}; {sandbox/settings pids}',
    ],
    ["A Dockerfile's context", '{images/source MAX_BYTES} and {images/source MAX_ENTRIES} files'],
    [
      'A workspace that travels to another machine',
      '{remote/ MAX_ENTRIES} files. One of over {remote/ MAX_FILE_BYTES} stays as it is, with a warning.',
    ],
    ['Services, ports and git remotes', '{egress/ MAX_OF_A_KIND} of each'],
    [
      'Connections out of a sandbox',
      '{protocol/ MAX_ACCEPTED} at once. One that is idle for {egress/proxy IDLE_MS} is closed.',
    ],
    ['Connections to its ports', '{egress/ports MAX_CONNECTIONS} at once'],
    ['A push through the git gateway', '{egress/ MAX_UPDATES} refs and {egress/ MAX_PUSH_BYTES}'],
    [
      'Requests to that gateway',
      '{egress/gateway MAX_CONNECTIONS} at once, of {egress/gateway LIFETIME_MS} each. It refuses after {egress/ MAX_USES} uses of a token.',
    ],
    [
      'Network events of one process',
      '{egress/ MAX_EVENTS} different hosts or refusals of each type, and as many repeats. It warns when it leaves more out.',
    ],
    [
      "The guest's answer; its request or note",
      '{protocol/ MAX_PAYLOAD_BYTES} and {protocol/ MAX_VALUES} JSON values; {protocol/ MAX_UNASKED_BYTES}',
    ],
    [
      'What the guest sends ahead; leaves unread',
      '{protocol/ WINDOW_BYTES} on each channel; {protocol/ MAX_UNSENT_BYTES}',
    ],
  ],
  'Checkpoints, imports and backups': [
    ['A file in a checkpoint', '{src/workspace/ maxFileBytes}. A larger one is skipped, with a notice.'],
    [
      'A file in a diff',
      '{src/workspace/ MAX_SHOWN_BYTES}. A larger one gets a row in place of its text; `--patch` has all of it.',
    ],
    [
      "One of the checkpoints' git commands",
      '{src/workspace/ MAX_COMMAND_MS}. Then the call fails, and says what to ignore.',
    ],
    ['The log in an export that is imported', '{conversation/ MAX_LOG_BYTES}'],
    ['An OpenHands log', '{openhands/log/files MAX_BYTES} and {openhands/log/ MAX_EVENTS} events'],
    [
      'A file in a backup',
      'A path of {backup/ MAX_PATH_BYTES} and {backup/ MAX_DEPTH} folders, and {backup/ MAX_HOLE_BYTES} of holes. Any other is left out and named.',
    ],
  ],
  Server: [
    [
      'A JSON body; a message; an import',
      '{http/app MAX_JSON_BYTES}; {server/routes/ MAX_MESSAGE_BYTES}; {server/ MAX_IMPORT_BYTES}',
    ],
    ["A file's text; a download", '{server/ MAX_TEXT_BYTES}; {server/ MAX_DOWNLOAD_BYTES}'],
    ['Queued runs', '{runs.ts MAX_QUEUED} for each worker'],
    ['Idle sandboxes', '{server/ MAX_IDLE}. Further ones are stopped before `--idle-time`.'],
    ['Stored keys, secrets, MCP servers and skills', '{vault MAX_OF_A_KIND} of each'],
    ["A user's personal tokens", '{team/ MAX_OF_A_KIND}'],
    ['A report of usage', '{team/ MAX_DAYS} days'],
    ['The file of a policy', '{commands/policy MAX_BYTES}'],
    [
      'A sign-in',
      '{sign-in/ QUESTION_LASTS_MS} at the provider, whose clock may differ by {sign-in/ CLOCK_SKEW_SECONDS}',
    ],
    [
      "The provider's answer",
      '{server/ MAX_SAML_BYTES} from SAML; {oidc MAX_ANSWER_BYTES} and {oidc TIMEOUT_SECONDS} from OIDC',
    ],
    ["The file of a SAML provider's certificate", '{sign-in/ MAX_CERTIFICATE_BYTES}'],
    [
      'Previews of one sandbox',
      '{visits/ MAX_PORTS} listed ports, {previews/ MAX_SOCKETS} sockets, and {previews/ MAX_REQUESTS} requests at once. Further requests wait.',
    ],
  ],
  "OpenHands' protocol": [
    ['A JSON body; a frame on the socket', '{server/openhands/ MAX_JSON_BYTES}; {server/openhands/ MAX_MESSAGE_BYTES}'],
    ['An upload; a file in `git/diff`', '{server/openhands/ MAX_UPLOAD_BYTES}; {server/openhands/ MAX_FILE_BYTES}'],
    ["A command's standard output, and its error", '{server/openhands/ MAX_OUTPUT_BYTES} each'],
    [
      'Commands running; kept',
      '{server/openhands/ MAX_RUNNING}; the last {server/openhands/ MAX_KEPT}, or {server/openhands/ MAX_KEPT_CHARACTERS bytes}',
    ],
    ['Standing sandboxes', '{server/openhands/ MAX_SANDBOXES}. Then the one idle for longest is stopped.'],
  ],
  Console: [
    [
      'Attachments of one message',
      '{attachments MAX_FILES}, of {attachments MAX_FILE_BYTES} each and {attachments MAX_TOTAL_BYTES} together',
    ],
    [
      'One text in a card or a reply',
      '{live-log MAX_TEXT} characters: its start and its end. `glovebox log --full` has all of it.',
    ],
    [
      'A reply that is shown as Markdown',
      '{markdown-tree MAX_DEPTH} levels and {markdown-tree MAX_TOKENS} tokens of markup. Any other is plain text.',
    ],
    [
      'Code that is coloured',
      '{console/ MAX_HIGHLIGHTED_CHARACTERS} characters in a reply, and {console/ MAX_COLOURED_CHARACTERS} in a panel',
    ],
    ['A picture in a panel; a line', '{console/ MAX_PICTURE_BYTES}; cut at {console/ MAX_LINE_CHARACTERS} characters'],
    ['Changes, before **Show more**', '{console/ FILES_AT_ONCE} files, and {console/ FIRST_LINES} lines of each'],
    [
      'Changes that are fetched at once',
      '{console/ MAX_PATCH_BYTES} or {console/ MAX_PATCH_FILES} files. The rest comes file by file, with up to {console/ MAX_EDITS} changed lines each, and is not in the count at the top.',
    ],
  ],
  'Automations and forges': [
    ['Automations', '{automation/ MAX_AUTOMATIONS}, of {api/ MAX_AUTOMATION_BYTES} each'],
    [
      'Runs of one',
      '{automation/ MAX_OPEN} open, {automation/ MAX_SIDE_BY_SIDE} side by side, and the last {automation/ KEPT_RUNS} kept',
    ],
    ['A webhook', '{http/hooks MAX_BYTES}. The agent gets its first {automation/ MAX_PAYLOAD_CHARACTERS} characters.'],
    ['Webhooks that wait for their forge', '{automation/ MAX_UNREAD}, for {forge-webhooks KEPT_MS}'],
    ["A forge's reply; a list", '{forge/ MAX_REPLY_BYTES}, within {forge/ MAX_SECONDS}; {forge/ MAX_PAGES} pages'],
    [
      'What is posted',
      'A title is cut at {forge/ MAX_TITLE} characters, and a text loses its middle above {forge/ MAX_TEXT}.',
    ],
    [
      'What the agent is shown',
      'The last {automation/ MAX_COMMENTS} comments, and the last {forge/ MAX_DETAILS} characters of {forge/ MAX_LOGS} logs of failed checks',
    ],
    ['Each step of cloning and pushing', '{publish/ MAX_MINUTES} minutes'],
  ],
  Evaluation: [
    [
      '`--workers`; `--repeats`; `--error-retries`',
      '{eval/evaluate workers}; {eval/evaluate repeats}; {eval/evaluate errorRetries}',
    ],
    ['A file of data', '{eval/data/ MAX_FILE_BYTES}'],
    ["An agent's patch", '{eval/ MOST_PATCH_BYTES}'],
    ['A commit that becomes a task', '{repository/commits MOST_FILES} files'],
  ],
};
