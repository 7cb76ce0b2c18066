gesso_test(ui SOURCES *.cpp LINK gesso_ui gesso_fake_hub)
add_dependencies(ui_tests gesso_resources gesso-worker gesso_node_catalogue)
