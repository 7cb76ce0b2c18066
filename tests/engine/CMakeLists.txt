gesso_test(engine SOURCES *.cpp LINK gesso_parity gesso_tokenizers torch)
add_dependencies(engine_tests gesso_resources)

# The fused kernels again, as a processor without AVX-512 runs them, and then the plain operators.
foreach(capability IN ITEMS avx2 default)
  foreach(suite IN ITEMS OpsTest ParityTest)
    add_test(NAME engine_${suite}_${capability} COMMAND engine_tests ${suite})
    set_tests_properties(engine_${suite}_${capability} PROPERTIES
      ENVIRONMENT ATEN_CPU_CAPABILITY=${capability})
  endforeach()
endforeach()
