seam_library(seam_server config.cc config_file.cc connection.cc local_operation.cc router.cc serve.cc sessions.cc
             variables.cc)
target_link_libraries(seam_server PUBLIC seam_lifecycle PRIVATE tomlplusplus::tomlplusplus OpenSSL::Crypto)

add_executable(seam main.cc)
target_compile_options(seam PRIVATE ${SEAM_WARNINGS})
target_compile_definitions(seam PRIVATE SEAM_VERSION="${PROJECT_VERSION}")
target_link_libraries(seam PRIVATE seam_server CLI11::CLI11 absl::log_globals absl::log_initialize)
