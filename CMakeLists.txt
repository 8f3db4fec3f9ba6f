# Builds one addon: core and binding, linked with the backend that HIPSORT_BACKEND names.
# cmake-js runs this, for scripts/build-addon.js or prebuildify. Without it, only libraries are built.
cmake_minimum_required(VERSION 3.22)
if(CMAKE_JS_VERSION)
  # cmake-js sets these flags itself, and then CMake would ignore the user's.
  string(APPEND CMAKE_CXX_FLAGS " $ENV{CXXFLAGS}")
endif()
project(hipsort LANGUAGES CXX)
if(MSVC)
  message(FATAL_ERROR "hipsort needs the GNU dialect of C++. Build with llvm-mingw's clang++, or MSYS2's.")
endif()

set(HIPSORT_BACKEND cpu CACHE STRING "cpu, hip or cuda")
option(HIPSORT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# prebuildify can't pass definitions on, so scripts/prebuild.sh names the backend in this variable.
if(DEFINED ENV{HIPSORT_PREBUILD})
  set(HIPSORT_BACKEND $ENV{HIPSORT_PREBUILD})
  set(HIPSORT_WERROR $ENV{HIPSORT_WERROR})
  # A prebuild takes nothing for granted but the C library and the GPU's runtime.
  set(CMAKE_SKIP_BUILD_RPATH ON)
  add_link_options(-static-libstdc++ -static-libgcc -s)
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(HIPSORT_WARNINGS -Wall -Wextra)
if(HIPSORT_WERROR)
  list(APPEND HIPSORT_WARNINGS -Werror)
endif()

find_package(Threads REQUIRED)
include(native/join.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  native/common/*.cpp native/runtime/*.cpp native/ops/*.cpp native/sampling/*.cpp
  native/out_of_core/*.cpp native/tables/*.cpp)
hipsort_join(core_sources)
add_library(hipsort_core STATIC ${core_sources})
target_include_directories(hipsort_core PUBLIC native)
# No backend may fuse a multiplication with an addition: a draw must round alike on all of them.
target_compile_options(hipsort_core PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:${HIPSORT_WARNINGS};-ffp-contract=off>")
target_link_libraries(hipsort_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

if(DEFINED ENV{HIPSORT_SANITIZE})
  # V8 is built without RTTI, so the vptr check would refuse the shared_ptr that it lends table jobs.
  set(HIPSORT_SANITIZE -fsanitize=$ENV{HIPSORT_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
  target_compile_options(hipsort_core PUBLIC ${HIPSORT_SANITIZE})
  target_link_options(hipsort_core PUBLIC ${HIPSORT_SANITIZE})
endif()

# Each branch defines the object library hipsort_backend, and the addon's name.
if(HIPSORT_BACKEND STREQUAL cpu)
  set(HIPSORT_ADDON cpu)
  add_subdirectory(native/cpu)
  add_library(hipsort_backend OBJECT native/cpu/runtime/backend.cpp)
  target_link_libraries(hipsort_backend PUBLIC hipsort_cpu_kernels hipsort_core)
elseif(HIPSORT_BACKEND MATCHES "^(hip|cuda)$")
  include(native/gpu/vendor/${HIPSORT_BACKEND}.cmake)
elseif(HIPSORT_BACKEND STREQUAL simulator)
  include(test/simulator/simulator.cmake)
else()
  message(FATAL_ERROR "HIPSORT_BACKEND must be cpu, hip or cuda, but is '${HIPSORT_BACKEND}'")
endif()

if(CMAKE_JS_INC)
  file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS native/binding/*.cpp)
  hipsort_join(binding_sources)
  add_library(${HIPSORT_ADDON} MODULE ${binding_sources})
  set_target_properties(${HIPSORT_ADDON} PROPERTIES PREFIX "" SUFFIX .node LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/Release)
  target_include_directories(${HIPSORT_ADDON} SYSTEM PRIVATE ${CMAKE_JS_INC})
  target_compile_definitions(${HIPSORT_ADDON} PRIVATE
    NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS
    HIPSORT_ADDON="${HIPSORT_ADDON}")
  # g++ would copy and clear a call's structs with `rep` instructions, which are slow to start.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    target_compile_options(${HIPSORT_ADDON} PRIVATE -mstringop-strategy=libcall)
  endif()
  target_link_libraries(${HIPSORT_ADDON} PRIVATE hipsort_backend)
  include(native/binding/link.cmake)
endif()
