gesso_test(core SOURCES *.cpp LINK gesso_batch gesso_planning PkgConfig::SQLITE)
add_dependencies(core_tests gesso_resources gesso_node_catalogue)
