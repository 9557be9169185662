add_executable(tandem-os-test ${CMAKE_CURRENT_LIST_DIR}/os_test.c)
target_link_libraries(tandem-os-test PRIVATE tandem_tool_os)
