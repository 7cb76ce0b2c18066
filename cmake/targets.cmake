# Settings shared by every target of ours.
add_library(gesso_options INTERFACE)
target_include_directories(gesso_options INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(gesso_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers>
  $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${GESSO_WARNINGS_AS_ERRORS}>>:-Werror>)
# The C++ library comes first: the libtorch.so in PyTorch's wheels exports broken copies of some
# std::filesystem functions.
target_link_options(gesso_options INTERFACE LINKER:--no-as-needed,-lstdc++,--as-needed)

# Most of the time to compile a small file is in these.
set(GESSO_COMMON_HEADERS <algorithm> <chrono> <cmath> <filesystem> <format> <functional> <map>
  <memory> <optional> <ranges> <set> <span> <stop_token> <string> <variant> <vector>)

# Compiles a target's files a few at a time, which halves its time: most of that goes on the same
# templates in every file. So names in unnamed namespaces must differ within a folder. Groups go by
# folder and first letter, so that a new file changes only its own.
function(gesso_compile_together target)
  if(NOT GESSO_UNITY_BUILD)
    return()
  endif()
  # Relocatable, so that every clone shares the compiler's cache.
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET source FILENAME name)
    file(GLOB neighbours "${folder}/*.cpp")
    list(LENGTH neighbours count)
    cmake_path(GET folder FILENAME group)
    foreach(letter IN ITEMS c d m)
      if(count GREATER 12 AND name STRGREATER letter)
        string(APPEND group _${letter})
      endif()
    endforeach()
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# gesso_library(NAME [PRECOMPILE] [TOGETHER] SOURCES glob... [LINK library...]) makes
# the static library gesso_NAME. PRECOMPILE pays from about six compilations on.
function(gesso_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PRECOMPILE;TOGETHER" "" "SOURCES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_library(gesso_${name} STATIC ${sources})
  target_link_libraries(gesso_${name} PUBLIC gesso_options ${arg_LINK})
  if(arg_TOGETHER)
    gesso_compile_together(gesso_${name})
  endif()
  if(arg_PRECOMPILE)
    target_precompile_headers(gesso_${name} PRIVATE ${GESSO_COMMON_HEADERS})
  endif()
endfunction()

# Turns on moc for a target. CMake would not run it again for a file that a glob has newly found,
# so its timestamp goes whenever the sources differ.
function(gesso_moc target)
  set_target_properties(${target} PROPERTIES AUTOMOC ON)
  get_target_property(sources ${target} SOURCES)
  string(SHA1 digest "${sources}")
  if(NOT digest STREQUAL "${GESSO_MOC_OF_${target}}")
    file(REMOVE "${CMAKE_CURRENT_BINARY_DIR}/${target}_autogen/timestamp")
    set(GESSO_MOC_OF_${target} "${digest}" CACHE INTERNAL "")
  endif()
endfunction()

# gesso_test(NAME SOURCES glob... [LINK library...]) makes one Qt Test program, NAME_tests, from
# every suite in the sources (see tests/support/suite.h), and gives it to ctest.
function(gesso_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  if(GESSO_TEST_FILES)
    set(suites ${sources})
    list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
    list(FILTER suites INCLUDE REGEX "/(${GESSO_TEST_FILES})_test\\.cpp$")
    list(APPEND sources ${suites})
    if(NOT sources)
      set(sources "${PROJECT_SOURCE_DIR}/tests/support/core_main.cpp")
    endif()
  endif()
  add_executable(${name}_tests ${sources})
  gesso_moc(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE gesso_test_suite ${arg_LINK})
  target_precompile_headers(${name}_tests PRIVATE ${GESSO_COMMON_HEADERS} <QTest>)
  # Optimising a test takes far longer than running it.
  target_compile_options(${name}_tests PRIVATE -O0)
  # Failures only, so that a log which is cut short still shows them.
  add_test(NAME ${name} COMMAND ${name}_tests -silent)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800 ENVIRONMENT QT_QPA_PLATFORM=offscreen)
endfunction()
