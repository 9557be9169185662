# scripts/fuzz builds the fuzzer. This target, which nothing builds, shows its sources to the lints.
file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_library(tandem_fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(tandem_fuzz_sources PRIVATE ${CMAKE_CURRENT_LIST_DIR})
target_link_libraries(tandem_fuzz_sources PRIVATE tandem_objects tandem_tool_support)
target_compile_options(tandem_fuzz_sources PRIVATE -Wno-unused-parameter)
