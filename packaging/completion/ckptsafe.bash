# Bash completion. Commands and options come from --help, and REFs from the directory's history.

_ckptsafe_refs() {
    echo latest previous best last-good last-finite
    "$1" -C "$2" log --json 2>/dev/null | tr -d ' \n' |
        grep -oE '"(version|epoch|step)":[0-9]+|"tags":\[[^]]*' |
        sed -E 's/"version":/v/; s/"(epoch|step)":/\1=/; s/"tags":\[//; s/[",]/ /g'
}

# Only names that need no quotes.
_ckptsafe_metrics() {
    "$1" -C "$2" show 2>/dev/null | sed -nE 's|^metric +([A-Za-z0-9_./@-]+) = .*|\1|p'
}

_ckptsafe() {
    local program=$1 dir=. command='' words candidates i
    # COMP_WORDS splits epoch=10 in three, so the line is split anew, at spaces alone.
    local line=${COMP_LINE:0:COMP_POINT}
    read -ra words <<<"$line"
    [[ $line != *' ' ]] || words+=('')
    local current=${words[-1]}

    for ((i = 1; i < ${#words[@]} - 1; i++)); do
        case ${words[i]} in
        -C | --directory) ((i++)) && dir=${words[i]/#\~/$HOME} ;;
        --) return ;;
        -*) ;;
        *) command=${command:-${words[i]}} ;;
        esac
    done

    case ${words[-2]}:$command:$current in
    -C:* | --directory:* | --to:* | --dir:* | --store:* | --spool:*)
        compopt -o dirnames +o default
        return
        ;;
    --metric:* | -m:log:* | metric:config:*) candidates=$(_ckptsafe_metrics "$program" "$dir") ;;
    --dtype:*) candidates='float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2' ;;
    config:config:[!-]* | config:config:)
        candidates='keep keep-best keep-optimizer max-size metric remote set'
        ;;
    -o:* | --output:*) return ;;
    *:*:best:*) candidates=$(_ckptsafe_metrics "$program" "$dir" | sed 's/^/best:/') ;;
    *::-*) candidates='-C --help --version' ;;
    *::*) candidates=$("$program" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p') ;;
    *:*:-*) candidates=$("$program" "$command" --help 2>/dev/null | grep -oE '^  --[a-z-]+') ;;
    *:show:* | *:rollback:* | *:restore:* | *:export:* | *:tag:* | *:diff:* | fork:fork:*)
        candidates=$(_ckptsafe_refs "$program" "$dir")
        ;;
    *) return ;;
    esac

    # Not `compgen -W`, which would expand a tag's name as shell code.
    local candidate head=${current%"$2"}
    read -rd '' -a words <<<"$candidates"
    for candidate in "${words[@]}"; do
        [[ $candidate != "$current"* ]] || COMPREPLY+=("${candidate#"$head"}")
    done
}

complete -o default -F _ckptsafe ckptsafe
