# Shared by the Qt tests and tests/gpu, so it uses no Qt.
gesso_library(parity SOURCES *.cpp LINK gesso_nodes)
target_link_libraries(gesso_parity PRIVATE torch)
set_source_files_properties(seeded_models.cpp PROPERTIES
  COMPILE_DEFINITIONS GESSO_REFERENCE_DIR="${PROJECT_SOURCE_DIR}/tests/reference")
