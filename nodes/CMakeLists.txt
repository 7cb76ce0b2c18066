gesso_library(nodes PRECOMPILE SOURCES *.cpp */*.cpp LINK gesso_execution)
if(NOT GESSO_ENGINE_ONLY)
  target_link_libraries(gesso_nodes PUBLIC gesso_imageio gesso_sharing gesso_tokenizers)
endif()
