#!/usr/bin/env bash
# Runs `cargo warpsmith profile` and `sanitize` on a real GPU, and keeps what NVIDIA's tools wrote.
# The tests of the command line replay these logs from cli/tests/fixtures/recorded.
#
# Usage: record.sh CARGO_WARPSMITH GPU_TOOLS FOLDER [profile | sanitize]
# The first two are the built programs. GPU_TOOLS needs its line tables, so it must not be stripped.
# Afterwards, replace the paths of your machine in the logs; the tests expect /home/me/solver.
set -uo pipefail
command=$(realpath "$1") program=$(realpath "$2") folder=$(realpath "$3") only=${4:-}
bin=$(mktemp -d)
trap 'rm -r "$bin"' EXIT

# Each tool gets a wrapper, which copies the log before the command deletes it.
for tool in ncu compute-sanitizer; do
    ln -s "$(command -v $tool)" "$bin/real-$tool"
    cat >"$bin/$tool" <<'END'
#!/usr/bin/env bash
"$(readlink "${0%/*}/real-${0##*/}")" "$@"
status=$? options=()
while [[ $# -gt 0 && $1 != --log-file ]]; do options+=("$1") && shift; done
if [[ $# -gt 0 ]]; then
    printf '%s\n' "${options[@]}" >"$RECORDING.options"
    cp "$2" "$RECORDING.log"
fi
exit $status
END
    chmod +x "$bin/$tool"
done

record() {
    local name=$1 subcommand=$2
    shift 2
    [[ -z $only || $only == "$subcommand" ]] || return 0
    echo "== $name, after $SECONDS s"
    RECORDING=$folder/$name PATH=$bin:$PATH timeout "${TIME_LIMIT:-60}" "$command" "$subcommand" "$@"
    echo "exit code $?"
}

record limits profile --all --exec "$program" limits
record crash profile --exec "$program" crash
record children profile --exec sh -c '"$0" few && exec "$0" many' "$program"
for check in memory race init; do
    record $check sanitize --tool $check --exec "$program" $check
done
record sync sanitize --tool sync --pass=--print-limit=2 --exec "$program" sync
record clean sanitize --exec "$program" few
record no-cuda sanitize --exec true
