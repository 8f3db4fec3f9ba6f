set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
# g++ 14 sees this fault in its own std::variant.
set(CMAKE_CXX_FLAGS_INIT -Wno-maybe-uninitialized)
