gesso_test(core SOURCES *.cpp LINK gesso_check gesso_client gesso_planning gesso_sharing)
add_dependencies(core_tests gesso_resources gesso_node_catalogue)
