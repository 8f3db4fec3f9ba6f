#!/usr/bin/env bash
# `sanitize.sh address` runs the suite on a CPU addon with AddressSanitizer and UBSan, after
# `npm run build`. `sanitize.sh thread` runs the queues and the pool under ThreadSanitizer.
# The GPU backend gets its sanitizers from simulate.js.
set -euo pipefail
cd "$(dirname "$0")/.."

address() {
  HIPSORT_SANITIZE=address,undefined node scripts/compile.js cpu address
  LD_PRELOAD=$(g++ -print-file-name=libasan.so) UBSAN_OPTIONS=print_stacktrace=1 \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=32 \
    HIPSORT_BACKENDS_DIR=build/address/backends HIPSORT_DEVICE=cpu HIPSORT_TEST_MAX_ELEMENTS=160000 \
    node node_modules/vitest/vitest.mjs run --project address
}

thread() {
  HIPSORT_SANITIZE=thread cmake -S test/native/cpu -B build/thread
  cmake --build build/thread --target queues_test --parallel "$(nproc)"
  # g++ 12's runtime can't lay out its shadow memory under newer kernels' address randomisation.
  setarch --addr-no-randomize build/thread/queues_test
}

case ${1-} in
  address | thread) "$1" ;;
  *) echo "Usage: $0 address|thread" >&2 && exit 2 ;;
esac
