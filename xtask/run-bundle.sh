#!/usr/bin/env bash
# Runs the GPU tests and the examples. Needs an NVIDIA driver; uses nvcc, compute-sanitizer and
# Nsight Compute too where they are installed.
set -uo pipefail
cd "$(dirname "$0")"
failures=0

step() {
    echo "== $*"
    "$@" || { echo "FAILED: $*"; failures=$((failures + 1)); }
}

step nvidia-smi --query-gpu=name,compute_cap,driver_version --format=csv,noheader
# Succeeds if the output of `cargo warpsmith` with the other arguments has the first.
says() {
    local output
    output=$(./cargo-warpsmith "${@:2}")
    echo "$output"
    grep -qF "$1" <<<"$output"
}

capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader)
skipped=()
[[ $capability =~ ^[1-8]\. ]] && skipped=(--skip hopper_ --skip verdicts_)

without_nvcc=()
if command -v nvcc >/dev/null; then
    step ./cargo-warpsmith doctor
else
    echo "== skipped: doctor and the freshly compiled random kernels, which need nvcc"
    without_nvcc=(--skip fresh_)
fi

step ./gpu-tests --ignored --test-threads=1 --nocapture "${skipped[@]}"
step ./ffi-tests --ignored --test-threads=1 "${skipped[@]}"
if [[ $capability =~ ^[1-7]\. ]]; then
    echo "== skipped: the guarded kernels, which are built for capability 8.0 and later"
else
    step ./guard-tests --ignored --test-threads=1 --nocapture --skip emulated_ "${without_nvcc[@]}"
    [[ -x guards ]] && step ./guards
fi
if [[ $capability == 9.0 ]]; then
    step ./released-tests --ignored
    for tests in reference-tests stream-tests hopper-guard-tests; do
        step "./$tests" --ignored --test-threads=1 --skip emulated_
    done
    # The emulator is held to the answers of an H100, which these confirm.
    for tests in driver-api-tests emulator-tests oracle-tests warp-oracle-tests; do
        step "./$tests" --ignored --skip emulated_
    done
else
    echo "== skipped: the released programs, the tests of safe launches that use Hopper, and the emulator's oracles, which need a GPU of capability 9.0"
fi
for example in examples/*; do
    step "$example"
done

if command -v compute-sanitizer >/dev/null; then
    step compute-sanitizer --error-exitcode 1 --report-api-errors no ./gpu-tests --ignored --test-threads=1 arguments::
    step compute-sanitizer --error-exitcode 1 --report-api-errors no ./ffi-tests --ignored --test-threads=1 "${skipped[@]}" --skip the_same_maps --skip faults::
    if [[ ! $capability =~ ^[1-7]\. ]]; then
        step env GUARD_ROUNDS=6 compute-sanitizer --error-exitcode 1 --report-api-errors no ./guard-tests --ignored --test-threads=1 --skip faults:: --skip fresh_ --skip emulated_
        [[ -x guards ]] && step compute-sanitizer --error-exitcode 1 --report-api-errors no ./guards prove 5
        step says 'faults.cu:4 in `put`' sanitize --exec ./gpu-tools memory
        step says 'data race on shared memory in `reverse`' sanitize --tool race --exec ./gpu-tools race
    fi
else
    echo "== skipped: compute-sanitizer, which is not installed"
fi

if command -v ncu >/dev/null && [[ ! $capability =~ ^[1-7]\. ]]; then
    step says 'by the bandwidth of device memory' profile --kernel copy --exec ./gpu-tools limits
else
    echo "== skipped: profile, which needs Nsight Compute and capability 8.0 here"
fi

echo "$failures steps failed"
[ "$failures" -eq 0 ]
