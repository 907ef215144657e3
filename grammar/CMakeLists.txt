seam_antlr_sources(generated SqlLexer.g4 SqlParser.g4)
seam_generated_library(seam_antlr ${generated})
target_link_libraries(seam_antlr PUBLIC antlr4::runtime)

seam_library(seam_grammar build_expr.cc build_fields.cc build_query.cc build_statement.cc parser.cc prediction.cc
             tokens.cc)
target_link_libraries(seam_grammar PRIVATE seam_antlr)
