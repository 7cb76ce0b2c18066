set(checks address,undefined,float-cast-overflow)
target_compile_options(gesso_options INTERFACE
  -fsanitize=fuzzer-no-link,${checks} -fno-sanitize-recover=all -fno-omit-frame-pointer)
target_link_options(gesso_options INTERFACE -fsanitize=${checks})
target_compile_definitions(gesso_options INTERFACE _GLIBCXX_ASSERTIONS)
