# Without LibTorch: all that the studio and the command line link.
gesso_library(core SOURCES core/*.cpp EXCEPT "/(encoding_detection|without_uchardet)\\.cpp$"
  LINK Threads::Threads Iconv::Iconv)
target_compile_definitions(gesso_core PRIVATE GESSO_VERSION="${PROJECT_VERSION}")
gesso_library(graph PRECOMPILE TOGETHER SOURCES graph/*.cpp LINK gesso_core)
gesso_library(formats PRECOMPILE TOGETHER SOURCES formats/*.cpp
  EXCEPT "/(bundle_file|deflate|without_zip|without_zlib)\\.cpp$" LINK gesso_graph)
gesso_library(library PRECOMPILE TOGETHER SOURCES library/*.cpp
  EXCEPT "/(checkpoint_yaml|extra_model_paths|invoke_models|engine_only)\\.cpp$" LINK gesso_formats)
gesso_library(hashing TOGETHER SOURCES hashing/*.cpp
  EXCEPT "/(sha256|without_openssl)\\.cpp$" LINK gesso_core)
# Compiled in every build, so that they cannot rot unnoticed.
add_library(gesso_without_openssl OBJECT hashing/without_openssl.cpp)
target_link_libraries(gesso_without_openssl PRIVATE gesso_options)
add_library(gesso_without_zlib OBJECT formats/without_zip.cpp formats/without_zlib.cpp)
target_link_libraries(gesso_without_zlib PRIVATE gesso_options)
add_library(gesso_without_uchardet OBJECT core/without_uchardet.cpp)
target_link_libraries(gesso_without_uchardet PRIVATE gesso_options)
add_library(gesso_engine_only_library OBJECT library/engine_only.cpp)
target_link_libraries(gesso_engine_only_library PRIVATE gesso_options)
if(GESSO_ENGINE_ONLY)
  target_sources(gesso_core PRIVATE $<TARGET_OBJECTS:gesso_without_uchardet>)
  target_sources(gesso_formats PRIVATE $<TARGET_OBJECTS:gesso_without_zlib>)
  target_sources(gesso_library PRIVATE $<TARGET_OBJECTS:gesso_engine_only_library>)
  target_sources(gesso_hashing PRIVATE $<TARGET_OBJECTS:gesso_without_openssl>)
else()
  target_sources(gesso_hashing PRIVATE hashing/sha256.cpp)
  target_link_libraries(gesso_hashing PUBLIC OpenSSL::Crypto)
  target_sources(gesso_core PRIVATE core/encoding_detection.cpp)
  target_link_libraries(gesso_core PRIVATE PkgConfig::UCHARDET)
  target_sources(gesso_formats PRIVATE formats/bundle_file.cpp formats/deflate.cpp)
  target_link_libraries(gesso_formats PRIVATE PkgConfig::LIBZIP ZLIB::ZLIB)
  target_sources(gesso_library PRIVATE
    library/checkpoint_yaml.cpp library/extra_model_paths.cpp library/invoke_models.cpp)
  target_link_libraries(gesso_library PRIVATE yaml-cpp::yaml-cpp PkgConfig::SQLITE)
endif()
gesso_library(recognition TOGETHER
  SOURCES models/model_config.cpp models/model_files.cpp models/recognition.cpp
    models/*/recognise.cpp models/*/settings.cpp models/naming/*.cpp
    models/language/encoder_places.cpp models/sd/prediction.cpp
  LINK gesso_formats gesso_library)
gesso_library(planning TOGETHER SOURCES planning/*.cpp LINK gesso_graph)
gesso_library(check TOGETHER SOURCES check/*.cpp LINK gesso_library gesso_recognition)
gesso_library(contents TOGETHER SOURCES contents/*.cpp LINK gesso_hashing gesso_recognition)
gesso_library(protocol TOGETHER SOURCES protocol/*.cpp LINK gesso_formats)
if(GESSO_ENGINE_ONLY)
  gesso_library(client SOURCES client/client.cpp client/room_wait.cpp client/running_job.cpp
    LINK gesso_protocol)
else()
  gesso_library(client TOGETHER SOURCES client/*.cpp LINK gesso_protocol)
  target_link_libraries(gesso_client PRIVATE PkgConfig::SQLITE PkgConfig::UTF8PROC)
  add_subdirectory(hub)
  gesso_library(sharing PRECOMPILE TOGETHER SOURCES sharing/*.cpp
    LINK gesso_check gesso_hashing gesso_tokenizers)
  gesso_library(batch PRECOMPILE TOGETHER SOURCES batch/*.cpp
    LINK gesso_check gesso_client gesso_contents gesso_sharing)
endif()

# With LibTorch, though only ops, sim and cuda see its headers.
add_subdirectory(ops)
gesso_library(weights PRECOMPILE SOURCES weights/*.cpp LINK gesso_ops gesso_formats)
gesso_library(memory PRECOMPILE TOGETHER SOURCES memory/*.cpp LINK gesso_weights gesso_planning)
gesso_library(sim SOURCES sim/*.cpp LINK gesso_memory)
target_link_libraries(gesso_sim PRIVATE torch)
add_subdirectory(cuda)
gesso_library(layers TOGETHER SOURCES layers/*.cpp LINK gesso_memory)
gesso_library(parallel TOGETHER SOURCES parallel/*.cpp LINK gesso_links gesso_protocol)
gesso_library(sampling PRECOMPILE TOGETHER SOURCES sampling/*.cpp LINK gesso_memory gesso_parallel)
gesso_library(models PRECOMPILE TOGETHER SOURCES models/*.cpp models/*/*.cpp
  EXCEPT "/(naming/[a-z_]+|model_config|model_files|recognition|recognise|settings|encoder_places|prediction)\\.cpp$"
  LINK gesso_layers gesso_sampling gesso_recognition gesso_library)
gesso_library(training PRECOMPILE TOGETHER SOURCES training/*.cpp LINK gesso_models)
gesso_library(execution PRECOMPILE TOGETHER SOURCES execution/*.cpp
  LINK gesso_models gesso_check gesso_contents gesso_cuda gesso_sim gesso_protocol)
if(NOT GESSO_ENGINE_ONLY)
  add_subdirectory(text)
  gesso_library(imageio SOURCES imageio/*.cpp LINK gesso_formats)
  target_link_libraries(gesso_imageio PRIVATE
    OpenImageIO::OpenImageIO PkgConfig::WEBP PkgConfig::FFMPEG PkgConfig::PICTURES)
endif()
