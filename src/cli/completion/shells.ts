// Each script only asks Glovebox, so one that was saved long ago still knows today's flags.
// The answer's first line is `files`, `folders` or `none`. Each further one is a word, and perhaps a tab and its help.

const BASH = `# In ~/.bashrc: eval "$(glovebox completion bash)"
_glovebox() {
  local paths word help
  COMPREPLY=()
  {
    read -r paths
    while IFS=$'\\t' read -r word help; do COMPREPLY+=("$word"); done
  } < <(glovebox completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  case $paths in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}
complete -F _glovebox glovebox
`;

const ZSH = `#compdef glovebox
# In ~/.zshrc, after compinit: eval "$(glovebox completion zsh)"
_glovebox() {
  local -a lines candidates
  lines=("\${(@f)$(glovebox completion zsh -- "\${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  candidates=("\${(@)lines[2,-1]/$'\\t'/:}")
  compset -P 1 '--*='
  (( $#lines > 1 )) && _describe glovebox candidates && return
  case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
  esac
}
if [[ $funcstack[1] == _glovebox ]]; then _glovebox; else compdef _glovebox glovebox; fi
`;

const FISH = `# glovebox completion fish > ~/.config/fish/completions/glovebox.fish
function __glovebox
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l flag (string match --regex -- '^--[^=]+=' "$current")
    set -l value (string replace --regex -- '^--[^=]+=' '' "$current")
    set -l lines (glovebox completion fish -- $words[2..] "$current" 2>/dev/null)
    switch "$lines[1]"
        case files
            set --append lines (__fish_complete_path "$value")
        case folders
            set --append lines (__fish_complete_directories "$value")
    end
    string join -- \\n "$flag"$lines[2..]
end
complete --command glovebox --no-files --arguments '(__glovebox)'
`;

export const SCRIPTS = new Map([
  ['bash', BASH],
  ['zsh', ZSH],
  ['fish', FISH],
]);

/** Bash cuts `--mode=clone` and `a:b` into three words each. */
export function rejoined(pieces: string[]): string[] {
  const words: string[] = [];
  const isJoint = (piece = '') => /^[=:]+$/.test(piece);
  for (const [index, piece] of pieces.entries()) {
    const continues = isJoint(piece) || isJoint(pieces[index - 1]);
    words.push(continues ? `${words.pop() ?? ''}${piece}` : piece);
  }
  return words;
}
