# The steps of .ci/run, and what each waits for. They run side by side, so that downloads overlap
# compiling. Work that only compiles is niced, and takes the time that the tests leave. The ROCm
# builds are the longest, so they go before the rest of it.
step = .ci/step $@
last = nice -n 15
oldest_cmake = scripts/with-conda.sh cmake=3.22
newest_node = scripts/with-conda.sh nodejs=26
unoptimised = CMAKE_TOOLCHAIN_FILE=$(CURDIR)/.ci/unoptimised.cmake
llama = scripts/with-conda.sh 'llama.cpp=9222=cpu*'
python = scripts/with-conda.sh 'python=3.12 pyarrow=25 pandas=3 polars=1 python-duckdb=1.5 pytz'
native_files = git ls-files '*.h' '*.hpp' '*.cpp' '*.hip' '*.cu'
shell_files = git grep -lE '^(.!.*bash|. shellcheck shell)' .ci scripts

prebuilds = win32-x64 linux-x64 linux-arm64 linux-x64-musl darwin-arm64
steps = packages tools setup7 setup6 cmake test simulator rocm7 rocm6 cuda load occupancy \
  peers neighbours setup-llama setup-python setup-node setup-zig setup-llvm setup-arm \
  types lint reference format sources tidy alone kernels aarch64 \
  $(prebuilds) wine address thread tarball git node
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
	$(step) .ci/retry $(oldest_cmake) cmake --version
setup-node:
	$(step) .ci/retry $(newest_node) node --version
setup-llama:
	$(step) .ci/retry $(llama) true
setup-python:
	$(step) .ci/retry $(python) python --version
setup-zig:
	$(step) .ci/retry scripts/zig/with.sh native zig version
setup-llvm:
	$(step) .ci/retry scripts/with-conda.sh llvm-tools=19 llvm-nm --version
setup-arm: tools
	$(step) .ci/retry scripts/aarch64/setup.sh
setup7: tools
	$(step) .ci/retry scripts/rocm/setup-7.sh

# It writes dist/ and the CPU addon, so whatever reads them waits for it.
test: packages tools neighbours setup-llama setup-python
	HIPSORT_LLAMA_PREFIX=$$($(llama) printenv HIPSORT_CONDA_PREFIX) HIPSORT_PYTHON=$$($(python) which python) \
	  HIPSORT_REQUIRE_NEIGHBOURS=1 $(step) npm test
node: test setup-node
	HIPSORT_TEST_PLACES=queued HIPSORT_TEST_MAX_ELEMENTS=160000 \
	  $(step) $(newest_node) node node_modules/vitest/vitest.mjs run --project newest-node
address: test
thread:
address thread:
	$(step) $(last) scripts/sanitize.sh $@
tarball: test rocm6 rocm7 $(prebuilds)
git: test cmake
tarball git:
	$(unoptimised) $(step) $(last) $(oldest_cmake) .ci/package $@

types: test peers
	$(step) sh -c 'npm run typecheck && npx tsc --project bench/cpu --noEmit'
lint: test peers
	$(step) sh -c "npm run lint && $(shell_files) | xargs shellcheck"
reference: packages
	$(step) $(last) scripts/reference/run.sh --check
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
aarch64: setup-arm
	$(step) $(last) scripts/test-aarch64.sh

# Each system and each processor at least once. A release builds the other two pairs.
$(prebuilds): packages setup-llvm
linux-x64: setup6
linux-arm64: setup-arm
linux-x64-musl darwin-arm64 win32-x64: setup-zig
$(prebuilds):
	$(unoptimised) $(step) $(last) scripts/prebuild.sh $@
wine: test win32-x64
	$(step) .ci/wine

sources: packages
simulator: test
rocm6: packages setup6 setup-llvm cmake
rocm7: packages setup6 setup7 setup-llvm
load: test rocm6 rocm7
occupancy: simulator rocm7
sources simulator rocm6 rocm7 occupancy load:
	$(step) .ci/amd $@
