file(GLOB sources CONFIGURE_DEPENDS *.cc)
seam_library(seam_rewriter ${sources})
target_link_libraries(seam_rewriter PUBLIC seam_grammar seam_layout PRIVATE absl::cleanup nlohmann_json::nlohmann_json)
