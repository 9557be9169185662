# Other devices and systems: the layer over the operating system, the classes of classes.txt, and
# subgroups wider than lavapipe's.
include(${CMAKE_CURRENT_LIST_DIR}/os_test.cmake)
tandem_test(os-layer COMMAND tandem-os-test ${CMAKE_CURRENT_BINARY_DIR}/os-test)
if(NOT TANDEM_VULKAN OR TANDEM_SANITIZE)
    return()
endif()

set(on_lavapipe TANDEM_DEVICE=vulkan:llvmpipe
                PYTHONPATH=${PROJECT_BINARY_DIR}/python:${CMAKE_CURRENT_SOURCE_DIR}/python)
if(EXISTS ${driver})
    list(APPEND on_lavapipe ${newer})
endif()

function(slow_device_test name)
    tandem_test(${name} ${ARGN} LABELS slow)
    set_tests_properties(${name} PROPERTIES TIMEOUT 20000)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/classes.txt)
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/classes.txt classes REGEX "^[^#]")
foreach(row IN LISTS classes)
    separate_arguments(row UNIX_COMMAND ${row})
    list(POP_FRONT row class disable limits)
    set(pose TANDEM_DISABLE=${disable} TANDEM_LIMITS=${limits})
    list(TRANSFORM pose REPLACE "=-$" =)
    set(posing ENVIRONMENT ${on_lavapipe} ${pose})
    set(suite tandem-tests --device vulkan:llvmpipe)
    slow_device_test(pose-${class}-runtime COMMAND ${suite} --filter "!(fft_*)" ${posing})
    slow_device_test(pose-${class}-fft COMMAND ${suite} --filter "fft_*" ${posing})
    slow_device_test(pose-${class}-cli COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/cli
                     ENVIRONMENT TANDEM=$<TARGET_FILE:tandem_cli> TANDEM_DEVICE=vulkan ${pose})
    if(TANDEM_PYTHON)
        slow_device_test(pose-${class}-python COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python
                         -m "not slow" ${posing})
        slow_device_test(pose-${class}-ops COMMAND ${ops} -m "not slow" ${posing})
    endif()
    # The quick tests sample the class that is all the others at once.
    if(class STREQUAL least)
        tandem_test(pose-least-runtime-sample COMMAND ${suite} --filter "!(fft_*)" --thin 16 ${posing})
        tandem_test(pose-least-fft-sample COMMAND ${suite} --filter "fft_*" --thin 97 ${posing})
        if(TANDEM_PYTHON)
            tandem_test(pose-least-ops-sample COMMAND ${ops} -k test_results --sample 600:least ${posing})
        endif()
    endif()
endforeach()

if(NOT TANDEM_PYTHON OR NOT LINUX)
    return()
endif()
set(wide ${CMAKE_CURRENT_BINARY_DIR}/wide-subgroups)
add_library(tandem_wide MODULE ${CMAKE_CURRENT_LIST_DIR}/wide_subgroups.c)
target_link_libraries(tandem_wide PRIVATE tandem_objects)
set(wrapped vk_examine glsl_add_settings glsl_compile kernel_check_resources vulkan_prelude_text)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(tandem_wide PRIVATE ${wrapped}
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
tandem_embed(tandem_wide __wrap_vulkan_prelude_text ${vulkan_prelude_files}
             ${CMAKE_CURRENT_LIST_DIR}/wide_subgroups.glsl)
add_custom_target(tandem_wide_python ALL
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_BINARY_DIR}/python/tandem ${wide}/tandem
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tandem_wide> ${wide}/tandem/libtandem.so)
add_dependencies(tandem_wide_python tandem_python)
set_target_properties(tandem_wide PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${wide})

# The validation layer would see the true limits.
set(widely ENVIRONMENT ${on_lavapipe} PYTHONPATH=${wide} TANDEM_VALIDATE=)
foreach(lanes IN ITEMS 32 64 128)
    slow_device_test(ops-${lanes}-lanes-imitated COMMAND ${ops} -m "not slow"
                     -k "not (elementwise or test_gemm or test_attention or test_moe)"
                     ${widely} TANDEM_TEST_LANES=${lanes})
endforeach()
tandem_test(ops-64-lanes-imitated-sample COMMAND ${ops} --sample 150:64
            -k "test_results and (reduce or sort or softmax or norm)" ${widely})
