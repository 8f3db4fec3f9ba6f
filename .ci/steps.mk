# The steps of .ci/run, and what each waits for. They run side by side, so that downloads overlap
# compiling. Work that only compiles is niced, and takes the time that the tests leave. The ROCm
# builds are the longest, so they go before the rest of it.
step = .ci/step $@
last = nice -n 15
unoptimised = CMAKE_TOOLCHAIN_FILE=$(CURDIR)/.ci/unoptimised.cmake
native_files = git ls-files '*.h' '*.hpp' '*.cpp' '*.hip' '*.cu'
shell_files = git grep -lE '^(.!.*bash|. shellcheck shell)' .ci scripts

steps = packages tools setup7 setup6 cmake test simulator rocm7 rocm6 cuda load occupancy \
  peers neighbours types lint format sources tidy alone kernels aarch64 address thread tarball git node
.PHONY: all $(steps)
all: $(steps)

packages:
	$(step) .ci/retry .ci/install-packages .
peers:
	$(step) .ci/retry .ci/install-packages bench/cpu
neighbours:
	$(step) .ci/retry .ci/install-packages test/neighbours
tools:
	$(step) .ci/retry .ci/install-tools
setup6:
	$(step) .ci/retry scripts/rocm/setup-6.sh
cmake:
	$(step) .ci/oldest-cmake cmake --version
setup7: tools
	$(step) .ci/retry scripts/rocm/setup-7.sh

# It writes dist/ and the CPU addon, so whatever reads them waits for it.
test: packages tools neighbours
	HIPSORT_REQUIRE_NEIGHBOURS=1 $(step) npm test
node: test
	HIPSORT_TEST_PLACES=queued HIPSORT_TEST_MAX_ELEMENTS=160000 \
	  $(step) .ci/newest-node node node_modules/vitest/vitest.mjs run --exclude 'test/amd/**' --exclude 'test/cpu/levels*'
address: test
thread:
address thread:
	$(step) $(last) scripts/sanitize.sh $@
tarball: test rocm6 rocm7 aarch64
git: test cmake
tarball git:
	$(unoptimised) $(step) $(last) .ci/oldest-cmake .ci/package $@

types: test peers
	$(step) sh -c 'npm run typecheck && npx tsc --project bench/cpu --noEmit'
lint: test peers
	$(step) sh -c "npm run lint && $(shell_files) | xargs shellcheck"
tidy: packages tools
	$(step) $(last) scripts/lint-native.sh
alone: packages
	$(step) $(last) scripts/compile-alone.sh
format: packages tools
	$(step) sh -c "npx prettier --check . && $(native_files) | xargs clang-format-19 --dry-run --Werror"

# Only the backend: the rest of this addon is what `npm test` compiles.
cuda:
	$(unoptimised) $(step) $(last) sh -c 'HIPSORT_GPU_TARGETS=sm_90 cmake -B build/cuda-sm90 -G Ninja \
	  -DHIPSORT_BACKEND=cuda -DHIPSORT_WERROR=ON && ninja -C build/cuda-sm90 -j$$(nproc) hipsort_backend'
kernels:
	$(step) $(last) scripts/test-kernels.sh
aarch64: packages tools
	$(step) $(last) sh -c '.ci/retry scripts/aarch64/setup.sh && scripts/test-aarch64.sh'

sources: packages
simulator: test
rocm6: packages setup6 cmake
rocm7: packages setup6 setup7
load: test rocm6 rocm7
occupancy: simulator rocm7
sources simulator rocm6 rocm7 occupancy load:
	$(step) .ci/amd $@
