seam_grpc_sources(generated admin/admin.proto)
seam_grpc_sources(health admin/health.proto)
list(FILTER health EXCLUDE REGEX "grpc.pb")
seam_embed(console_files.h seam::console admin/console/index.html admin/console/console.css admin/console/console.js)
seam_generated_library(seam_api ${generated} ${health})
target_link_libraries(seam_api PUBLIC gRPC::grpc++ protobuf::libprotobuf)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(main|allocator).cc$")
seam_library(seam_server ${sources})
target_compile_definitions(seam_server PUBLIC SEAM_VERSION="${PROJECT_VERSION}")
target_link_libraries(seam_server PUBLIC seam_lifecycle absl::log_globals
                      PRIVATE seam_api gRPC::grpc++_reflection utf8_range::utf8_validity prometheus-cpp::core
                              tomlplusplus::tomlplusplus OpenSSL::Crypto ldap::ldap ldap::lber Boost::url)

# Sanitizers bring an allocator of their own.
if(SEAM_SANITIZED)
  add_library(seam_allocator INTERFACE)
else()
  add_library(seam_allocator OBJECT allocator.cc)
  target_compile_options(seam_allocator PRIVATE ${SEAM_WARNINGS})
  target_link_libraries(seam_allocator PUBLIC mimalloc)
endif()

add_executable(seam main.cc)
target_compile_options(seam PRIVATE ${SEAM_WARNINGS})
target_link_libraries(seam PRIVATE seam_server seam_allocator CLI11::CLI11 absl::log_initialize)
