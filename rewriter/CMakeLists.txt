seam_library(
  seam_rewriter
  analyzer.cc branches.cc context.cc dialect.cc dialect_hive.cc dialect_impala.cc dialect_spark.cc filter.cc guards.cc
  lost_hours.cc outputs.cc periods.cc planner.cc projection.cc scope.cc screen.cc splice.cc sql_text.cc trend.cc value.cc
  writes.cc)
target_link_libraries(seam_rewriter PUBLIC seam_grammar seam_layout)
