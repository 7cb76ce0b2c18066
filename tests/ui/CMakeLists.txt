gesso_test(ui SOURCES *.cpp LINK gesso_ui gesso_fake_hub)
target_precompile_headers(ui_tests PRIVATE ${GESSO_UI_HEADERS} <QTest>)
add_dependencies(ui_tests gesso_resources gesso-worker gesso_node_catalogue)
