add_executable(tandem-os-test ${CMAKE_CURRENT_LIST_DIR}/os_test.c ${PROJECT_SOURCE_DIR}/src/core/os.c
                              ${os_source})
target_include_directories(tandem-os-test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tandem-os-test PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tandem-os-test PRIVATE ${os_link_options})
