# Found by header: its CMake package would bring TLS and compression, which loopback does not need.
find_path(GESSO_HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
gesso_library(fake_hub SOURCES fake_hub.cpp LINK Qt6::Core Threads::Threads)
target_include_directories(gesso_fake_hub SYSTEM PRIVATE "${GESSO_HTTPLIB_INCLUDE_DIR}")
target_compile_options(gesso_fake_hub PRIVATE -O0)  # Optimising httplib only slows the build.

gesso_test(hub SOURCES main.cpp *_test.cpp LINK gesso_hub gesso_fake_hub)
