# Each NAME.cpp is the program NAME. They are built with the tests, and run by hand.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE gesso_ui Qt6::Test)
  add_dependencies(${name} gesso_resources gesso-worker gesso_node_catalogue)
endforeach()
