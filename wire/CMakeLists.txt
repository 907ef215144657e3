seam_thrift_sources(generated hs2.thrift)
seam_generated_library(seam_hs2 ${generated})
target_link_libraries(seam_hs2 PUBLIC thrift::thrift)

seam_library(seam_wire address.cc channel.cc engine.cc engine_link.cc message.cc row_codec.cc sasl.cc scanner.cc)
target_link_libraries(seam_wire PUBLIC seam_hs2 Boost::headers Threads::Threads)
