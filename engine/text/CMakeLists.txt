set(GESSO_CLIP_VOCABULARY "$ENV{GESSO_CLIP_VOCABULARY}" CACHE FILEPATH
  "bpe_simple_vocab_16e6.txt.gz, from the open-clip-torch package")
if(NOT EXISTS "${GESSO_CLIP_VOCABULARY}")
  set(GESSO_CLIP_VOCABULARY "$ENV{GESSO_CLIP_VOCABULARY}" CACHE FILEPATH "" FORCE)
endif()
if(NOT EXISTS "${GESSO_CLIP_VOCABULARY}")
  message(FATAL_ERROR "Set GESSO_CLIP_VOCABULARY to bpe_simple_vocab_16e6.txt.gz from the "
    "open-clip-torch package. docs/building.md says how to get it.")
endif()

gesso_library(tokenizers SOURCES *.cpp LINK gesso_core)
target_link_libraries(gesso_tokenizers PRIVATE PkgConfig::PCRE2 PkgConfig::UTF8PROC ZLIB::ZLIB)
set_source_files_properties(clip_vocabulary.cpp PROPERTIES
  COMPILE_DEFINITIONS GESSO_CLIP_VOCABULARY="${GESSO_CLIP_VOCABULARY}"
  OBJECT_DEPENDS "${GESSO_CLIP_VOCABULARY}")
