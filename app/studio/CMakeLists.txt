add_executable(gesso-studio main.cpp)
target_link_libraries(gesso-studio PRIVATE gesso_ui)
add_dependencies(gesso-studio gesso_resources gesso-worker gesso_node_catalogue)
