add_executable(gesso-worker main.cpp)
target_link_libraries(gesso-worker PRIVATE gesso_nodes gesso_tokenizers CLI11::CLI11)

add_custom_command(OUTPUT "${GESSO_SHARE_DIR}/nodes.json"
  COMMAND gesso-worker --write-node-catalogue "${GESSO_SHARE_DIR}/nodes.json"
  DEPENDS gesso-worker COMMENT "Writing the node catalogue" VERBATIM)
add_custom_target(gesso_node_catalogue ALL DEPENDS "${GESSO_SHARE_DIR}/nodes.json")
