cmake_minimum_required(VERSION 3.18)

# The kernels are written with the vector types of GCC and Clang, which MSVC lacks.
if(CMAKE_GENERATOR MATCHES "Visual Studio" AND NOT CMAKE_GENERATOR_TOOLSET)
  set(CMAKE_GENERATOR_TOOLSET ClangCL)
endif()
set(CMAKE_OSX_DEPLOYMENT_TARGET 11.0 CACHE STRING "The oldest macOS to run on")

project(nbnn LANGUAGES CXX)

set(NBNN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(NBNN_SIZE_FLAGS "" CACHE STRING "Further flags for the code that holds no inner loop")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include_directories(native)
set(flags -Wall -Wextra -Wno-psabi -ffp-contract=fast -fno-math-errno -fwrapv)
if(MSVC)
  # clang-cl takes Clang's own flags behind a prefix.
  list(TRANSFORM flags PREPEND /clang:)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
endif()
add_compile_options(${flags})
if(NBNN_SANITIZE)
  add_compile_options(-fsanitize=${NBNN_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  # Node exports its own shared_ptr functions, whose atomics a sanitizer does not see.
  add_link_options(-fsanitize=${NBNN_SANITIZE} -Wl,-Bsymbolic-functions)
endif()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS native/*.cc)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS native/*.simd.cc)
file(GLOB binding_sources CONFIGURE_DEPENDS native/binding/*.cc)
# These only direct the work, so a prebuilt addon has them compiled for size.
set(collection_upkeep build change collection config folder format1 log maintenance merge policy
                      row_storage tune)
list(TRANSFORM collection_upkeep PREPEND collection/)
set(upkeep_sources ${collection_upkeep} core/container core/file query/calibration
                   query/choose_projection query/indexed_vectors query/probes)
list(TRANSFORM upkeep_sources REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/native/\\0.cc")
list(REMOVE_ITEM core_sources ${kernel_sources} ${binding_sources} ${upkeep_sources})

find_package(Threads REQUIRED)
add_library(nbnn_core STATIC ${core_sources})
target_link_libraries(nbnn_core PUBLIC Threads::Threads)

add_library(nbnn_upkeep OBJECT ${upkeep_sources})
target_compile_options(nbnn_upkeep PRIVATE "SHELL:${NBNN_SIZE_FLAGS}")
target_sources(nbnn_core PRIVATE $<TARGET_OBJECTS:nbnn_upkeep>)

# Every kernel source is compiled once for each instruction set: see native/simd/target.h.
set(levels portable)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ cstddef NBNN_X64)
check_cxx_symbol_exists(__aarch64__ cstddef NBNN_ARM64)
if(NBNN_X64)
  list(APPEND levels avx2 avx_vnni avx512)
elseif(NBNN_ARM64)
  list(APPEND levels neon neon_dot)
endif()
foreach(level ${levels})
  add_library(nbnn_${level} OBJECT ${kernel_sources})
  target_compile_definitions(nbnn_${level} PRIVATE NBNN_LEVEL=${level})
  target_sources(nbnn_core PRIVATE $<TARGET_OBJECTS:nbnn_${level}>)
endforeach()

if(CMAKE_JS_VERSION)
  add_library(nbnn SHARED ${binding_sources})
  set_target_properties(nbnn PROPERTIES PREFIX "" SUFFIX ".node")
  target_include_directories(nbnn SYSTEM PRIVATE ${CMAKE_JS_INC})
  # A worker thread that is being terminated cannot take an exception.
  target_compile_definitions(nbnn PRIVATE NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
  target_compile_options(nbnn PRIVATE "SHELL:${NBNN_SIZE_FLAGS}")
  target_link_libraries(nbnn PRIVATE nbnn_core)
  if(APPLE)
    # The loader merges the types of exceptions by name, also with those of other addons.
    target_compile_definitions(nbnn PRIVATE NAPI_CPP_CUSTOM_NAMESPACE=nbnn_addon)
  elseif(WIN32)
    # native/binding/node_imports.cc takes the place of cmake-js's import library and delay loading.
    list(GET CMAKE_JS_INC 0 node_headers)
    file(STRINGS "${node_headers}/../def/node_api.def" imports REGEX "^(napi|node_api)_")
    list(TRANSFORM imports REPLACE ".+" "NBNN_IMPORT(\\0)\n")
    string(CONCAT imports ${imports})
    file(GENERATE OUTPUT generated/node_imports.inc CONTENT "${imports}")
    target_include_directories(nbnn PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
    string(REPLACE "/DELAYLOAD:NODE.EXE" "" CMAKE_SHARED_LINKER_FLAGS "${CMAKE_SHARED_LINKER_FLAGS}")
  endif()
endif()

file(GLOB test_sources CONFIGURE_DEPENDS test/native/*.cc)
if(test_sources)
  add_executable(nbnn_tests EXCLUDE_FROM_ALL ${test_sources})
  target_link_libraries(nbnn_tests PRIVATE nbnn_core)
endif()

# Most of the time of a cross build would go into reading these again for every source.
if(CMAKE_CROSSCOMPILING)
  set(headers <algorithm> <atomic> <cmath> <functional> <map> <memory> <mutex> <numeric> <optional>
              <span> <string> <vector>)
  target_precompile_headers(nbnn_core PRIVATE ${headers})
  target_precompile_headers(nbnn_upkeep PRIVATE ${headers})
  foreach(level ${levels})
    target_precompile_headers(nbnn_${level} PRIVATE ${headers})
    if(NBNN_X64)
      target_precompile_headers(nbnn_${level} PRIVATE <immintrin.h>)
    endif()
  endforeach()
  if(CMAKE_JS_VERSION)
    target_precompile_headers(nbnn PRIVATE ${headers} <napi.h>)
  endif()
endif()
