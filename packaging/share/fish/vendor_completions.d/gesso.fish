# Commands and options come from `gesso --help`, so they cannot go out of date.
function __gesso_commands
    gesso --help | sed -n '/^SUBCOMMANDS:/,/^$/s/^  \([a-z][a-z]*\)  */\1\t/p'
end

function __gesso_options
    set -l chosen (commandline -opc)[2]
    contains -- "$chosen" (__gesso_commands | cut -f1); or set chosen
    gesso $chosen --help | sed -n 's/^ \{2,10\}\(-h, *\)\{0,1\}\(--[a-z-]*\).*/\2/p'
end

complete -c gesso -n __fish_use_subcommand -a '(__gesso_commands)'
complete -c gesso -n 'string match -q -- "-*" (commandline -ct)' -a '(__gesso_options)'
