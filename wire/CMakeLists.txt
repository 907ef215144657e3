seam_thrift_sources(generated hs2.thrift)
seam_generated_library(seam_hs2 ${generated})
target_link_libraries(seam_hs2 PUBLIC thrift::thrift)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
seam_library(seam_wire ${sources})
target_link_libraries(seam_wire PUBLIC seam_hs2 Boost::headers Threads::Threads PRIVATE krb5::gssapi OpenSSL::SSL)
