# Builds native/gpu, unchanged, for the host: the headers in include/ take the place of ROCm's.
set(HIPSORT_ADDON hip7)
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  message(FATAL_ERROR "The simulator needs g++, whose sanitizer runtime it loads into Node.")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(hipsort_core PUBLIC ${sanitizers})
target_link_options(hipsort_core PUBLIC ${sanitizers})

add_library(simulator_state SHARED ${CMAKE_CURRENT_LIST_DIR}/controls/state.cpp)
target_include_directories(simulator_state PUBLIC test)
add_library(controls MODULE ${CMAKE_CURRENT_LIST_DIR}/controls/addon.cpp)
set_target_properties(controls PROPERTIES PREFIX "" SUFFIX .node)
target_include_directories(controls SYSTEM PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(controls PRIVATE NAPI_CPP_EXCEPTIONS)
target_link_libraries(controls PRIVATE simulator_state)

# Its own code runs at every switch between lanes, so it is left uninstrumented.
file(GLOB simulator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
hipsort_join(simulator_sources)
add_library(hipsort_simulator STATIC ${simulator_sources})
target_include_directories(hipsort_simulator PUBLIC ${CMAKE_CURRENT_LIST_DIR}/include)
target_compile_definitions(hipsort_simulator PUBLIC __HIP_PLATFORM_AMD__)
target_compile_options(hipsort_simulator PRIVATE -O2 ${HIPSORT_WARNINGS})
target_compile_options(hipsort_simulator INTERFACE -Wno-unknown-pragmas -fno-strict-aliasing)
target_link_libraries(hipsort_simulator PUBLIC simulator_state Threads::Threads ${CMAKE_DL_LIBS})

include(native/gpu/sources.cmake)
set_source_files_properties(${gpu_kernel_sources} PROPERTIES LANGUAGE CXX)
target_link_libraries(hipsort_backend PUBLIC hipsort_simulator)
target_compile_definitions(hipsort_backend PRIVATE HIPSORT_AMD_TARGETS="simulated")

# coverage.test.ts reads which of the planner's branches were taken.
list(FILTER gpu_planner_sources EXCLUDE REGEX self_test)
set_source_files_properties(${gpu_planner_sources} PROPERTIES COMPILE_OPTIONS
  "-O0;--coverage;-fprofile-update=atomic;-fno-sanitize=all")
target_sources(hipsort_backend PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/controls/coverage.cpp ${CMAKE_CURRENT_LIST_DIR}/controls/lender.cpp)
target_link_options(hipsort_backend PUBLIC --coverage)

file(GLOB planted_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/planted/*.cpp)
add_executable(planted ${planted_sources})
target_compile_options(planted PRIVATE -O0)
target_link_libraries(planted PRIVATE hipsort_simulator hipsort_core)
