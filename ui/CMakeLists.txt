gesso_library(ui SOURCES */*.cpp LINK gesso_check gesso_client gesso_hub Qt6::Widgets)
set_target_properties(gesso_ui PROPERTIES AUTOMOC ON)
