file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX /main.cc$)
seam_library(seam_server ${sources})
target_link_libraries(seam_server PUBLIC seam_lifecycle PRIVATE tomlplusplus::tomlplusplus OpenSSL::Crypto ldap::ldap ldap::lber Boost::url)

add_executable(seam main.cc)
target_compile_options(seam PRIVATE ${SEAM_WARNINGS})
target_compile_definitions(seam PRIVATE SEAM_VERSION="${PROJECT_VERSION}")
target_link_libraries(seam PRIVATE seam_server CLI11::CLI11 absl::log_globals absl::log_initialize)



