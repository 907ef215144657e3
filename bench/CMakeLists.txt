# The programs that the Python in this folder drives.
add_custom_target(benchmarks)
function(seam_benchmark name)
  add_executable(bench_${name} ${name}.cc)
  target_compile_options(bench_${name} PRIVATE ${SEAM_WARNINGS})
  target_link_libraries(bench_${name} PRIVATE absl::flags absl::flags_parse ${ARGN})
  add_dependencies(benchmarks bench_${name})
endfunction()

seam_benchmark(stand_in seam_wire)
seam_benchmark(load seam_wire)
seam_benchmark(plan seam_rewriter seam_allocator)
seam_benchmark(fill_catalog seam_catalog)
