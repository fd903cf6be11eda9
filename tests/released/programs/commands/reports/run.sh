#!/usr/bin/env bash
# Every command and flag of `cargo warpsmith`, as a user's script would give them. It runs in a
# copy of this folder, with cargo-warpsmith, a toolkit and a pip on PATH. $1 is the manifest of a
# crate named `solver`, whose feature `gpu` builds a kernel `saxpy`.
set -euo pipefail
manifest=$1

# expect STATUS TEXT ARGUMENT...
expect() {
    local status=$1 text=$2 actual=0
    shift 2
    cargo-warpsmith warpsmith "$@" >stdout 2>stderr || actual=$?
    if [[ $actual != "$status" || $(<stdout) != *"$text"* ]]; then
        echo "\`$*\` should exit with $status and print \`$text\`, and exited with $actual:"
        cat stdout stderr
        exit 1
    fi
}

has_keys() {
    for key; do
        grep -q "\"$key\":" stdout || { echo "no key \`$key\` in:"; cat stdout; exit 1; }
    done
}

lacks() {
    if grep -q "$1" stdout; then echo "\`$1\` in:"; cat stdout; exit 1; fi
}

expect 0 cargo-warpsmith --version
expect 0 report --help
expect 2 '' no-such-command

expect 0 Ada arch 8.9
expect 0 '' --json arch sm_90a
expect 0 '"8.9"' arch rtx4090 --json
has_keys gpus query products notes
expect 0 9.0 arch A100 H100
expect 0 8.6 arch Ampere
expect 1 '' arch 'GT 730'
expect 1 '' arch 'no such card'
CLICOLOR_FORCE=1 expect 0 $'\e[' arch 8.9
NO_COLOR=1 expect 0 Ada arch 8.9
lacks $'\e'

WARPSMITH_ARCHS=portable CUDARC_CUDA_VERSION=12000 expect 0 '"compiled": true' doctor --json
has_keys healthy toolkits host_compiler driver gpus gpu_probe_failures targets launches findings
NVCC=/no/such/nvcc expect 1 '' doctor

expect 0 'in use' toolkit list
expect 0 '"chosen": true' toolkit list --json
has_keys toolkits place nvcc version capabilities fault
XDG_DATA_HOME=$PWD/data expect 0 "$PWD/data/warpsmith/toolkits/cuda-13." toolkit install
XDG_DATA_HOME=$PWD/data expect 0 cuda-13.1 toolkit install 13.1
XDG_DATA_HOME=$PWD/data expect 0 '"nvcc":' toolkit install latest --json

files=(report kernels -I include -D TILE=256 --instantiate 'fill<float>' --archs 80,90)
expect 0 'fill<float>' "${files[@]}" --baseline report.json
expect 0 saxpy "${files[@]}" --save saved.json
expect 2 '' "${files[@]}" --baseline report.json --block 64
expect 1 '' "${files[@]}" --baseline report.json --define TILE=12288
expect 0 saxpy report kernels/blas.cu --include include --define TILE=256 --archs 80 --device-link -- -std=c++17
expect 0 '"block": 128' "${files[@]}" --block 128 --dynamic-shared 1024 --json
has_keys format version launch builds kernels images steps
expect 0 'Occupancy by block size' "${files[@]}" -k saxpy --target 80
lacks fill
expect 0 'fill<float>' "${files[@]}" --kernel 'fi*' --source blas.cu --target 80,sm_90
lacks saxpy
expect 0 'float a' "${files[@]}" --all --signatures
expect 0 '' "${files[@]}" --spills
lacks saxpy
expect 0 '' "${files[@]}" --below 50%
lacks saxpy
expect 0 fill "${files[@]}" --limit 1 --sort name
lacks saxpy
for key in concern spills occupancy registers shared source; do
    expect 0 saxpy "${files[@]}" --sort $key
done

expect 0 saxpy report --manifest-path "$manifest" -p solver -F gpu --archs 80 -- --offline
expect 0 saxpy report --manifest-path "$manifest" --package solver --features gpu --archs 80 -- --offline

export WARPSMITH_CACHE=$PWD/cache
expect 0 "$PWD/cache" cache
WARPSMITH_CACHE_SIZE=1K expect 0 '"capacity_bytes": 1024' cache --json
has_keys folder entries bytes
expect 0 '"freed_bytes":' cache clean --json
