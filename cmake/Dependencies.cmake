# The versions that are known to work together are in tools/env/toolchain.txt.
find_package(absl CONFIG REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS url)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_program(ANTLR4 antlr4 REQUIRED)
find_program(THRIFT thrift REQUIRED)

# For libraries whose packages have no usable CMake configuration.
function(seam_import target library header)
  find_path(${library}_INCLUDE_DIR ${header} PATH_SUFFIXES ${library} REQUIRED)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${library}_LIBRARY}
                                             INTERFACE_INCLUDE_DIRECTORIES ${${library}_INCLUDE_DIR})
endfunction()

seam_import(antlr4::runtime antlr4-runtime antlr4-runtime.h)
seam_import(thrift::thrift thrift thrift/Thrift.h)
seam_import(orc::orc orc orc/OrcFile.hh)
seam_import(krb5::gssapi gssapi_krb5 gssapi/gssapi_ext.h)
seam_import(ldap::ldap ldap ldap.h)
seam_import(ldap::lber lber lber.h)
seam_import(postgres::pq pq libpq-fe.h)
