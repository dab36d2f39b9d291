# shellcheck shell=bash
# Completion for profconv. Load it with: eval "$(profconv completion bash)"
_profconv() {
  # COMP_WORDS is cut at each colon and equals sign, so take the words from the line.
  local line=${COMP_LINE:0:COMP_POINT} words suggestion
  IFS=$' \t' read -ra words <<<"$line"
  [[ $line != *[[:space:]] ]] || words+=("")
  # Bash replaces only $2, the part of the last word after such a cut.
  local kept=${words[${#words[@]} - 1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r suggestion _; do
    COMPREPLY+=("${suggestion#"$kept"}")
    [[ $suggestion != *= ]] || compopt -o nospace 2>/dev/null
  done < <("${1/#\~/$HOME}" completion --suggest -- "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _profconv profconv
