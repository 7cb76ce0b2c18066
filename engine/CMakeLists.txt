# Without LibTorch: all that the studio and the command line link.
gesso_library(core SOURCES core/*.cpp LINK Threads::Threads)
target_compile_definitions(gesso_core PRIVATE GESSO_VERSION="${PROJECT_VERSION}")
gesso_library(graph SOURCES graph/*.cpp LINK gesso_core)
gesso_library(formats SOURCES formats/*.cpp LINK gesso_graph)
gesso_library(library SOURCES library/*.cpp LINK gesso_core)
gesso_library(recognition
  SOURCES models/model_files.cpp models/recognition.cpp models/*/recognise.cpp
  LINK gesso_formats)
gesso_library(check SOURCES check/*.cpp LINK gesso_library gesso_recognition)
if(NOT GESSO_ENGINE_ONLY)
  gesso_library(protocol SOURCES protocol/*.cpp LINK gesso_formats)
  gesso_library(client SOURCES client/*.cpp LINK gesso_protocol)
  gesso_library(hashing SOURCES hashing/*.cpp LINK gesso_core OpenSSL::Crypto)
  add_subdirectory(hub)
endif()
