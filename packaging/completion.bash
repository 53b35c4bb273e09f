# shellcheck shell=bash
# Completes commands and options from the program's own help, and session ids from its store.

_sidelight_sessions() {
    local store=() at
    for ((at = 2; at < COMP_CWORD - 1; at++)); do
        [[ ${COMP_WORDS[at]} == --store ]] || continue
        store=(--store "${COMP_WORDS[at + 1]}")
        [[ ${COMP_WORDS[at + 1]} == = ]] && store=(--store "${COMP_WORDS[at + 2]}")
    done
    # An agent chooses its id, and compgen would expand anything but plain words.
    "$1" sessions --ids "${store[@]}" 2>/dev/null | grep -x '[[:alnum:]_.:@-]*'
}

_sidelight() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=
    if ((COMP_CWORD == 1)); then
        choices=$("$1" --help | sed -n 's/^  \([a-z]*\)  *[A-Z].*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p')
    elif [[ $before == --as ]]; then
        choices='false-alarm resolved open'
    elif [[ $before == --fail-on ]]; then
        choices='high medium degraded'
    elif [[ $before == = ]] || "$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -qF -e "  $before="; then
        : # the value of an option, which is mostly a file
    elif [[ ${COMP_WORDS[1]} == setup ]]; then
        choices=$("$1" setup --list)
    elif [[ ${COMP_WORDS[1]} =~ ^(report|events|audit|cause|chain)$ ]]; then
        choices=$(_sidelight_sessions "$1")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _sidelight sidelight
