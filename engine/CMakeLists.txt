# Each of these folders needs a library that a bare GPU machine lacks. An engine-only build leaves
# them out, and tests/gpu/absent_libraries defines what its one program refers to.
if(NOT GESSO_ENGINE_ONLY)
  gesso_library(encodings SOURCES core/encodings/*.cpp)
  target_link_libraries(gesso_encodings PRIVATE PkgConfig::UCHARDET)
  gesso_library(deflate SOURCES formats/deflate/*.cpp)
  target_link_libraries(gesso_deflate PRIVATE ZLIB::ZLIB)
  gesso_library(bundle SOURCES formats/bundle/*.cpp LINK gesso_formats)
  target_link_libraries(gesso_bundle PRIVATE PkgConfig::LIBZIP)
  gesso_library(other_tools TOGETHER SOURCES library/other_tools/*.cpp LINK gesso_os)
  target_link_libraries(gesso_other_tools PRIVATE yaml-cpp::yaml-cpp PkgConfig::SQLITE)
  gesso_library(sha256 SOURCES library/sha256/*.cpp LINK gesso_core OpenSSL::Crypto)
endif()

# Without LibTorch: all that the studio and the command line link.
gesso_library(core SOURCES core/*.cpp
  LINK Threads::Threads Iconv::Iconv $<TARGET_NAME_IF_EXISTS:gesso_encodings>)
gesso_library(os TOGETHER SOURCES os/*.cpp LINK gesso_core ${CMAKE_DL_LIBS})
target_compile_definitions(gesso_os PRIVATE GESSO_VERSION="${PROJECT_VERSION}")
gesso_library(graph PRECOMPILE TOGETHER SOURCES graph/*.cpp LINK gesso_os)
gesso_library(formats PRECOMPILE TOGETHER
  SOURCES formats/graph/*.cpp formats/metadata/*.cpp formats/table/*.cpp formats/tensors/*.cpp
  LINK gesso_graph $<TARGET_NAME_IF_EXISTS:gesso_deflate>)
gesso_library(library PRECOMPILE TOGETHER SOURCES library/*.cpp
  LINK gesso_formats $<TARGET_NAME_IF_EXISTS:gesso_other_tools>)
gesso_library(hashing TOGETHER SOURCES library/hashing/*.cpp
  LINK gesso_os $<TARGET_NAME_IF_EXISTS:gesso_sha256>)
file(GLOB tables CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/resources/tables/*.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
foreach(table IN LISTS tables)
  cmake_path(GET table STEM name)
  file(READ "${table}" text)
  string(APPEND GESSO_TABLES "      {\"${name}\", Json::parse(R\"table(${text})table\")},\n")
endforeach()
configure_file(library/tables.cpp.in tables.cpp @ONLY)
target_sources(gesso_library PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/tables.cpp")
gesso_library(recognition PRECOMPILE TOGETHER
  SOURCES recognition/*.cpp recognition/naming/*.cpp families/*/describe/*.cpp family_registry/*.cpp
  LINK gesso_library)
gesso_library(check TOGETHER SOURCES check/*.cpp LINK gesso_recognition)
gesso_library(interop PRECOMPILE TOGETHER
  SOURCES interop/comfy/*.cpp interop/a1111/*.cpp interop/tools/*.cpp interop/graph_files/*.cpp
  LINK gesso_recognition $<TARGET_NAME_IF_EXISTS:gesso_bundle>)
gesso_library(contents TOGETHER SOURCES jobs/contents/*.cpp LINK gesso_hashing gesso_recognition)
gesso_library(protocol TOGETHER SOURCES jobs/protocol/*.cpp LINK gesso_formats)
gesso_library(client TOGETHER SOURCES jobs/client/*.cpp LINK gesso_protocol)
gesso_library(planning TOGETHER SOURCES planning/*.cpp LINK gesso_library)
if(NOT GESSO_ENGINE_ONLY)
  add_subdirectory(text)
  add_subdirectory(library/downloads)
  gesso_library(importing PRECOMPILE TOGETHER
    SOURCES interop/relinking/*.cpp interop/bundles/*.cpp interop/importing/*.cpp
    LINK gesso_check gesso_hashing gesso_interop gesso_tokenizers)
  gesso_library(preview SOURCES jobs/preview/*.cpp LINK gesso_check gesso_downloads)
  gesso_library(queue TOGETHER SOURCES jobs/queue/*.cpp LINK gesso_client gesso_interop)
  target_link_libraries(gesso_queue PRIVATE PkgConfig::SQLITE PkgConfig::UTF8PROC)
  gesso_library(batch PRECOMPILE TOGETHER SOURCES jobs/batch/*.cpp
    LINK gesso_queue gesso_contents gesso_importing)
  gesso_library(imaging SOURCES imaging/*.cpp LINK gesso_formats)
  target_link_libraries(gesso_imaging PRIVATE
    OpenImageIO::OpenImageIO PkgConfig::WEBP PkgConfig::FFMPEG PkgConfig::PICTURES)
endif()

# With LibTorch, though only ops and devices see its headers.
add_subdirectory(ops)
gesso_library(weights PRECOMPILE SOURCES weights/*.cpp LINK gesso_ops gesso_formats)
gesso_library(memory PRECOMPILE TOGETHER SOURCES memory/*.cpp LINK gesso_weights gesso_planning)
gesso_library(cpu SOURCES devices/cpu/*.cpp LINK gesso_memory)
gesso_library(sim SOURCES devices/sim/*.cpp LINK gesso_memory)
target_link_libraries(gesso_sim PRIVATE torch)
if(TARGET c10_cuda)
  add_subdirectory(devices/cuda)
else()
  gesso_library(cuda SOURCES devices/no_cuda/*.cpp LINK gesso_memory gesso_links)
endif()
gesso_library(parallel TOGETHER SOURCES parallel/*.cpp LINK gesso_links gesso_protocol)
gesso_library(sampling PRECOMPILE TOGETHER SOURCES sampling/*.cpp LINK gesso_memory gesso_parallel)
gesso_library(models PRECOMPILE TOGETHER SOURCES models/*/*.cpp LINK gesso_sampling gesso_recognition)
gesso_library(families PRECOMPILE TOGETHER SOURCES families/*.cpp families/*/*.cpp LINK gesso_models)
gesso_library(training PRECOMPILE TOGETHER SOURCES training/*.cpp LINK gesso_families)
gesso_library(node_api PRECOMPILE TOGETHER SOURCES node_api/*.cpp LINK gesso_memory)
gesso_library(execution PRECOMPILE TOGETHER SOURCES execution/*.cpp
  LINK gesso_node_api gesso_families gesso_check gesso_contents gesso_interop gesso_cpu gesso_cuda gesso_sim)
