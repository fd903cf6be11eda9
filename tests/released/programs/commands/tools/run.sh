#!/usr/bin/env bash
# The commands, flags and variables for guards, machine code and editors. It runs in a copy of this
# folder, with cargo-warpsmith, a toolkit and a pip on PATH. $1 is the manifest of a crate named
# `solver`, whose feature `gpu` builds a kernel `saxpy`.
set -euo pipefail
crate=(--manifest-path "$1" -p solver -F gpu)

# Reads its input, and fails unless that has each argument.
has() {
    local text
    text=$(cat)
    for part; do
        [[ $text == *"$part"* ]] || { echo "no \`$part\` in: $text"; exit 1; }
    done
}
run() { cargo-warpsmith warpsmith "$@"; }

files=(report kernels --archs 80 --guarded)
run "${files[@]}" --baseline report.json | has fill
run "${files[@]}" --save saved.json --sort stack | has recursive
run "${files[@]}" --json | has '"guards":' '"guarded": true' '"reason":' '"stack_is_open": true'
WARPSMITH_GUARDS=1 run report kernels --archs 80 --json | has '"guarded": true'
WARPSMITH_INCREMENTAL=1 run report kernels --archs 80 | has span

run asm kernels -k fill --ptx --target 80 | has st.global FP32 FP64 tensor barriers
run asm kernels/safe.cu --kernel 'fi*' --source safe.cu --archs 80 -I kernels -D X=1 --guarded --ptx --json -- -std=c++17 |
    has '"kernel":' '"symbol":' '"source":' '"target":' '"lines":' '"mix":' '"instructions":' '"kinds":' '"count":' \
        '"by_bits":' '"kind": "global stores"' '"kind": "instruction"' '"kind": "source"' '"file":' '"line":' '"text":'
run asm "${crate[@]}" --archs 80 -k saxpy --ptx -- --offline | has fma

export XDG_DATA_HOME=$PWD/data WARPSMITH_ARCHS=80
run compile-commands "${crate[@]}" --target 90 --json -- --offline | has '"written":' '"path":' '"files":'
has '"arguments":' '"directory":' '"file":' __CUDA_ARCH__=900 <"$(dirname "$1")/compile_commands.json"

run toolkit install 13.0 --with cublas,tools | has cuda-13.0
