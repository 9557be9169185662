# What the CLI, the benchmarks and the tests share. Each links it to its own copy of the library.
add_library(tandem_tool_support STATIC cli.c oracle.c)
target_include_directories(tandem_tool_support PUBLIC . ../include)
target_link_libraries(tandem_tool_support PUBLIC m Threads::Threads)

# The library hides its way of saving a file, so the CLI has a copy.
add_library(tandem_tool_os OBJECT ../src/core/os.c ${os_source})
target_link_options(tandem_tool_os INTERFACE ${os_link_options})
target_include_directories(tandem_tool_os PUBLIC ../src)
target_link_libraries(tandem_tool_os PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(tandem_tool_os PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(tandem_cli main.c cache.c devices.c fft.c npy_read.c npy_write.c replay.c
                          selftest.c)
target_link_libraries(tandem_cli PRIVATE tandem_tool_os tandem_tool_support tandem
                                         $<$<BOOL:${UNIX}>:tandem_bench>)
if(WIN32)
    enable_language(RC)
    target_sources(tandem_cli PRIVATE utf8.rc)
endif()
set_target_properties(tandem_cli PROPERTIES OUTPUT_NAME tandem)
