#compdef profconv
# Completion for profconv. Save it as _profconv in a directory of $fpath,
# or load it after compinit with: eval "$(profconv completion zsh)"
_profconv() {
  local word doc
  local -a whole unfinished
  ${~words[1]} completion --suggest -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null |
    while IFS=$'\t' read -r word doc; do
      if [[ $word == *= ]]; then
        unfinished+=("${word//:/\\:}${doc:+:$doc}")
      else
        whole+=("${word//:/\\:}${doc:+:$doc}")
      fi
    done
  if (( $#whole + $#unfinished )); then
    _describe profconv whole -- unfinished -S ''
  else
    compset -P '*[=,]'
    _files
  fi
}
if [[ $funcstack[1] == _profconv ]]; then
  _profconv "$@"
else
  compdef _profconv profconv
fi
