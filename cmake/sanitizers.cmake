target_compile_options(gesso_options INTERFACE
  -fsanitize=${GESSO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Beside the shared libasan, GCC's shared libubsan ignores log_path, and tests/sanitize would miss
# a child process's report.
target_link_options(gesso_options INTERFACE
  -fsanitize=${GESSO_SANITIZE} -static-libasan -static-libubsan)
target_compile_definitions(gesso_options INTERFACE _GLIBCXX_ASSERTIONS)

# LibTorch is not instrumented, so the worker comes from an ordinary build, and with it whatever
# else the tests only need to find.
if(NOT IS_DIRECTORY "${GESSO_ORDINARY_BUILD}")
  message(FATAL_ERROR "Set GESSO_ORDINARY_BUILD to the folder of a build without sanitizers.")
endif()
file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
foreach(path bin/gesso-worker bin/gesso-studio share)
  file(CREATE_LINK "${GESSO_ORDINARY_BUILD}/${path}" "${PROJECT_BINARY_DIR}/${path}" SYMBOLIC)
endforeach()
foreach(borrowed gesso-worker gesso_node_catalogue gesso_resources)
  add_custom_target(${borrowed})
endforeach()
