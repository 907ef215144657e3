# How seam's libraries and generated sources are declared.

# Hand-written source: warnings are errors. Designated initialisers leave fields out on purpose, and
# ABSL_RETURN_IF_ERROR holds an "else" of its own.
set(SEAM_WARNINGS -Wall -Wextra -Werror -Wno-missing-field-initializers -Wno-dangling-else)

# GCC 14 takes Asio's recycling of coroutine frames for a mismatch, depending on what it inlines.
list(APPEND SEAM_WARNINGS $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)

function(seam_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${SEAM_WARNINGS})
  target_link_libraries(${name} PUBLIC absl::check absl::flat_hash_map absl::flat_hash_set absl::log absl::status
                                       absl::status_builder absl::statusor absl::str_format absl::strings absl::time)
  # Only where clang-tidy does not have to read the result.
  if(SEAM_SANITIZED)
    target_precompile_headers(${name} PRIVATE <algorithm> <functional> <map> <memory> <ranges> <set>
                              <absl/log/log.h> <absl/status/status_macros.h> <absl/status/statusor.h>
                              <absl/strings/str_cat.h> <absl/strings/str_join.h> <absl/strings/str_split.h>)
    if(name MATCHES "wire|server")
      target_precompile_headers(${name} PRIVATE <boost/asio/co_spawn.hpp> <boost/asio/ip/tcp.hpp>
                                <boost/asio/steady_timer.hpp> <boost/asio/thread_pool.hpp>)
    endif()
  endif()
endfunction()

# Generated source, in the folder "generated" of the caller's build directory: its headers count as system headers.
function(seam_generated_library name)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
  target_compile_options(${name} PRIVATE -w)
endfunction()

function(seam_antlr_sources result lexer parser)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(sources ${out}/SqlLexer.cpp ${out}/SqlLexer.h ${out}/SqlParser.cpp ${out}/SqlParser.h)
  add_custom_command(
    OUTPUT ${sources}
    COMMAND ${ANTLR4} -Dlanguage=Cpp -Werror -no-listener -package seam::grammar -o ${out} -lib ${out} ${lexer} ${parser}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${lexer} ${parser})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(seam_thrift_sources result idl)
  get_filename_component(stem ${idl} NAME_WE)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(sources ${out}/${stem}_types.cpp ${out}/${stem}_types.h)
  add_custom_command(
    OUTPUT ${sources}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${out}
    COMMAND ${THRIFT} --gen cpp:moveable_types,no_skeleton -out ${out} ${CMAKE_CURRENT_SOURCE_DIR}/${idl}
    DEPENDS ${idl})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

function(seam_grpc_sources result idl)
  get_filename_component(stem ${idl} NAME_WE)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR}/${idl} DIRECTORY)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(sources ${out}/${stem}.pb.cc ${out}/${stem}.pb.h ${out}/${stem}.grpc.pb.cc ${out}/${stem}.grpc.pb.h)
  add_custom_command(
    OUTPUT ${sources}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${out}
    COMMAND protobuf::protoc -I ${folder} --cpp_out=${out} --grpc_out=${out}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${stem}.proto
    DEPENDS ${idl})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Generates a header with the text of each file: index.html becomes kIndexHtml.
function(seam_embed header namespace)
  set(text "#include <string_view>\nnamespace ${namespace} {\n")
  foreach(path ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    get_filename_component(file ${path} NAME)
    string(REPLACE . ";" words ${file})
    set(name k)
    foreach(word ${words})
      string(SUBSTRING ${word} 0 1 first)
      string(SUBSTRING ${word} 1 -1 rest)
      string(TOUPPER ${first} first)
      string(APPEND name ${first}${rest})
    endforeach()
    file(READ ${path} content)
    string(APPEND text "inline constexpr std::string_view ${name} = R\"embedded(${content})embedded\";\n")
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/${header} CONTENT "@text@}\n" @ONLY)
endfunction()
