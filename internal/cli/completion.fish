# Completion for profconv. Load it with: profconv completion fish | source
function __profconv_suggest
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    $program completion --suggest -- $words "$word" 2>/dev/null
end
complete -c profconv -e
complete -c profconv -f -n '__profconv_suggest | string length -q' -a '(__profconv_suggest)'
