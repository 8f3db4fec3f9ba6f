set(target $ENV{HIPSORT_ZIG_TARGET})
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${target})
if(target MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
elseif(target MATCHES macos)
  set(CMAKE_SYSTEM_NAME Darwin)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()

set(CMAKE_CXX_COMPILER zig c++ -target ${target})
set(CMAKE_AR ${CMAKE_CURRENT_LIST_DIR}/ar)
# zig adds debugging information, and in a test program UBSan, unless it is told not to.
add_compile_options(-g0)
# Unlike clang, zig does not take AVX-512 to imply its 512-bit registers.
set(HIPSORT_MORE_AVX512_FLAGS -mevex512)
# These tools have no work to do, but CMake wants them to exist.
set(CMAKE_RANLIB true)
set(CMAKE_INSTALL_NAME_TOOL true)
set(CMAKE_RC_COMPILER true)
# Linking a test program would compile libc++ a second time, with other settings.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_USER_MAKE_RULES_OVERRIDE ${CMAKE_CURRENT_LIST_DIR}/rules.cmake)
