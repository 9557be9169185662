# The manual: its code is taken from the pages, compiled and run.
if(TANDEM_SANITIZE)
    return() # It takes no path that the other tests do not.
endif()
set(here ${CMAKE_CURRENT_LIST_DIR})
set(extracted ${CMAKE_CURRENT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${extracted})

function(extract_code page language file)
    set(page ${PROJECT_SOURCE_DIR}/docs/${page}.md)
    add_custom_command(OUTPUT ${file} COMMAND ${python} ${here}/pages.py ${page} ${language} ${file}
                       DEPENDS ${page} ${here}/pages.py VERBATIM)
endfunction()

foreach(page IN ITEMS kernels migrating)
    extract_code(${page} c ${extracted}/${page}.inc)
    add_executable(manual-${page} ${here}/${page}.c ${here}/support.c random.c ${extracted}/${page}.inc)
    target_include_directories(manual-${page} PRIVATE ${extracted})
    target_link_libraries(manual-${page} PRIVATE tandem_tool_support tandem tandem_fftw)
    foreach(backend IN ITEMS cuda vulkan)
        tandem_test(manual-${page}-${backend} COMMAND manual-${page} ${backend})
    endforeach()
endforeach()
extract_code(kernels glsl ${extracted}/row_lengths.comp)
tandem_embed(manual-kernels row_lengths_text ${extracted}/row_lengths.comp)
tandem_test(manual-kernels-posing COMMAND manual-kernels vulkan
            ENVIRONMENT TANDEM_DISABLE=subgroups,f64 TANDEM_LIMITS=shared=16384,threads=128)

tandem_test(manual-pages COMMAND ${pytest} ${here} ENVIRONMENT TANDEM_BUILD=${PROJECT_BINARY_DIR})
