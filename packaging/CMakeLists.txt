# The programs look for each other side by side, and for their resources in ../share/gesso.
set(programs gesso gesso-server gesso-studio gesso-worker)
add_custom_target(gesso_programs DEPENDS ${programs} gesso_node_catalogue gesso_resources)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs} RUNTIME DESTINATION bin)
install(DIRECTORY "${GESSO_SHARE_DIR}" share/ DESTINATION share)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION share/doc/gesso)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION share/doc/gesso)
