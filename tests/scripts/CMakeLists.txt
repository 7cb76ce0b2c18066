find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME scripts COMMAND Python3::Interpreter -B -m unittest
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(scripts PROPERTIES TIMEOUT 900
  ENVIRONMENT GESSO_NODES=${GESSO_SHARE_DIR}/nodes.json)
