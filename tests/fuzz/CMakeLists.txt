# Without libFuzzer they are still compiled, so that they are kept up to date and linted.
function(seam_fuzzer name library)
  if(SEAM_FUZZ)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc ${ARGN})
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name}_fuzzer)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cc)
    target_compile_options(${name}_fuzzer PRIVATE -O0)
  endif()
  target_link_libraries(${name}_fuzzer PRIVATE ${library})
endfunction()

add_custom_target(fuzzers)
seam_fuzzer(thrift seam_wire)
seam_fuzzer(sasl seam_wire)
seam_fuzzer(sql seam_rewriter)
seam_fuzzer(partition seam_rewriter ../../lifecycle/storage/location.cc)
# Single files, so that the short run in CI need not build the whole server.
seam_fuzzer(config "seam_rewriter;seam_wire;tomlplusplus::tomlplusplus" ../../server/config.cc ../../server/config_check.cc
            ../../server/config_file.cc ../../lifecycle/time_window.cc ../../lifecycle/storage/location.cc)
