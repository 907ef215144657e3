find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS unit/*.cc)
add_executable(unit_tests ${sources})
target_compile_options(unit_tests PRIVATE -O1)
target_compile_definitions(unit_tests PRIVATE SEAM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(unit_tests PRIVATE seam_lifecycle GTest::gmock GTest::gtest_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

if(SEAM_SANITIZED)
  target_sources(seam PRIVATE tsan_support.cc)
endif()

add_subdirectory(fuzz)
