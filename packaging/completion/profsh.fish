# Completion for fish. profsh itself knows the scripts and their options.
function __profsh_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    for candidate in ($words[1] --complete $words[2..-1] "$current" 2>/dev/null)
        if test "$candidate" = :files
            __fish_complete_path "$current"
        else
            printf '%s\n' $candidate
        end
    end
end
complete -c profsh -f -a '(__profsh_candidates)'
