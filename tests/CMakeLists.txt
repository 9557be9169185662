include(../third_party/cmocka.cmake)
if(NOT TARGET tandem_fftw)
    message(FATAL_ERROR "The tests need FFTW. Install libfftw3-dev, or set FFTW_ROOT.")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tandem-tests ${sources})
target_link_libraries(tandem-tests PRIVATE tandem_objects tandem_tool_support tandem_cmocka tandem_fftw)
# Every test takes a row, whether or not it has a table.
target_compile_options(tandem-tests PRIVATE -Wno-unused-parameter)
set_target_properties(tandem-tests PROPERTIES BUILD_RPATH $ORIGIN/../lib)
foreach(name IN ITEMS cooperation halves large_shared math semantics)
    tandem_embed(tandem-tests ${name}_text kernels/${name}.comp)
endforeach()

add_executable(tandem-test-peer peer/peer.c)
target_link_libraries(tandem-test-peer PRIVATE tandem_tool_support tandem)

set(environment TANDEM_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
find_file(validation_layer VkLayer_khronos_validation.json HINTS ENV VULKAN_SDK
          PATH_SUFFIXES share/vulkan/explicit_layer.d)
if(TANDEM_VULKAN AND NOT validation_layer)
    message(WARNING "The tests will run unvalidated. Install vulkan-validationlayers.")
elseif(validation_layer AND NOT TANDEM_SANITIZE)
    # The layer is slow under ASan, and the other build has it.
    list(APPEND environment TANDEM_VALIDATE=1)
endif()
if(TANDEM_SANITIZE)
    # CUDA maps memory where ASan would keep a gap.
    list(APPEND environment ASAN_OPTIONS=protect_shadow_gap=0
         LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/known-leaks.txt:print_suppressions=0)
endif()
find_program(localedef localedef)
if(localedef AND EXISTS /usr/share/i18n/locales/de_DE)
    set(locales ${CMAKE_CURRENT_BINARY_DIR})
    add_custom_command(OUTPUT ${locales}/de_DE.UTF-8/LC_NUMERIC
                       COMMAND ${localedef} -i de_DE -f UTF-8 ${locales}/de_DE.UTF-8)
    add_custom_target(tandem-test-locale ALL DEPENDS ${locales}/de_DE.UTF-8/LC_NUMERIC)
    list(APPEND environment LOCPATH=${locales})
endif()

function(tandem_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT;LABELS")
    add_test(NAME ${name} COMMAND ${arg_COMMAND})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 LABELS "${arg_LABELS}"
                         ENVIRONMENT "${environment};${arg_ENVIRONMENT}")
endfunction()

# What is long under the sanitizers, and whose code shorter tests reach too.
set(left_to_others "nvrtc/*")
if(TANDEM_SANITIZE)
    set(slow_if_sanitized slow)
    string(APPEND left_to_others "|glslang/prelude*")
    set(cli_share -k "not bench")
endif()

tandem_test(host COMMAND tandem-tests --device none --filter "!(${left_to_others})")
tandem_test(host-sweeps COMMAND tandem-tests --device none --filter "!(nvrtc/*)" --slow LABELS slow)
tandem_test(nvrtc COMMAND tandem-tests --device none --filter "nvrtc/*" LABELS ${slow_if_sanitized})
tandem_test(nvrtc-sweeps COMMAND tandem-tests --device none --filter "nvrtc/*" --slow LABELS slow)

# A software device takes seconds to compile each plan. So it runs one test in `thin` of each group, and
# each set-up its own `phase` of them. A GPU runs them all, as does the test labelled slow.
function(fft_tests name device)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "THIN;PHASE" "GROUPS;ENVIRONMENT")
    foreach(group IN LISTS arg_GROUPS)
        tandem_test(${name}-fft-${group} ENVIRONMENT ${arg_ENVIRONMENT} COMMAND tandem-tests
                    --device ${device} --filter "fft_${group}*" --thin ${arg_THIN} --phase ${arg_PHASE})
    endforeach()
endfunction()
function(fft_tests_in_full name device)
    tandem_test(${name}-fft-in-full COMMAND tandem-tests --device ${device} --filter "fft_*"
                ENVIRONMENT ${ARGN} LABELS slow)
    set_tests_properties(${name}-fft-in-full PROPERTIES TIMEOUT 20000)
endfunction()

set(result_groups shapes lengths layouts kinds storage random functions convolution styles)
foreach(backend IN ITEMS cuda vulkan)
    set(suite tandem-tests --device ${backend})
    tandem_test(${backend}-runtime COMMAND ${suite} --filter "!(fft_*)")
    if(TANDEM_SANITIZE)
        fft_tests(${backend} ${backend} GROUPS ${result_groups} cases THIN 18 PHASE 1)
        fft_tests(${backend} ${backend} GROUPS plans planner THIN 3 PHASE 1)
        fft_tests(${backend} ${backend} GROUPS refusals THIN 1 PHASE 0)
    else()
        fft_tests(${backend} ${backend} GROUPS ${result_groups} THIN 12 PHASE 0)
        fft_tests(${backend} ${backend} GROUPS cases plans planner refusals THIN 3 PHASE 0)
    endif()
    fft_tests_in_full(${backend} ${backend})
    tandem_test(${backend}-alone COMMAND ${suite} --alone)
    set_tests_properties(${backend}-alone PROPERTIES RUN_SERIAL TRUE)
    tandem_test(${backend}-sweeps COMMAND ${suite} --slow LABELS slow)
    set_tests_properties(${backend}-sweeps PROPERTIES TIMEOUT 60000)
endforeach()

if(have_cuda)
    file(GLOB sources CONFIGURE_DEPENDS fake_cuda/*.c)
    add_library(fake_cuda SHARED ${sources})
    target_include_directories(fake_cuda PRIVATE ../include ../src ../backends)
    target_link_libraries(fake_cuda PRIVATE tandem_cuda_headers Threads::Threads)
    target_compile_options(fake_cuda PRIVATE -Wno-unused-parameter)
    # Away from the lib folder, where programs would take it for the real one.
    set(fake_folder ${CMAKE_CURRENT_BINARY_DIR}/fake-cuda)
    set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                          C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${fake_folder})
    tandem_test(fake-cuda-sharing COMMAND tandem-tests --device vulkan:llvmpipe
                --filter "@(share*|adopt_vulkan)/*" ENVIRONMENT LD_LIBRARY_PATH=${fake_folder})
    tandem_test(fake-cuda-alone COMMAND tandem-tests --device vulkan:llvmpipe --alone
                --filter "!(fft_*)"
                ENVIRONMENT LD_LIBRARY_PATH=${fake_folder})
    if(TANDEM_VULKAN)
        tandem_test(fake-cuda-that-cannot-start COMMAND tandem_cli devices
                    ENVIRONMENT LD_LIBRARY_PATH=${fake_folder} FAKE_CUDA_NO_ADDRESSES=1)
        set_tests_properties(fake-cuda-that-cannot-start PROPERTIES
                             PASS_REGULAR_EXPRESSION "vulkan:0.*cuda[^\n]*out of memory \\(cuInit")
    endif()
    tandem_test(fake-cuda-adoption COMMAND tandem-tests --device cuda:1 --filter "adopt_cuda/*"
                ENVIRONMENT LD_LIBRARY_PATH=${fake_folder})
endif()

find_program(python python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin REQUIRED)
set(pytest ${python} -m pytest -q -p no:cacheprovider)
tandem_test(cli COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/cli ${cli_share}
            ENVIRONMENT TANDEM=$<TARGET_FILE:tandem_cli>)
# The longest start first, so that no core is left idle at the end.
set_tests_properties(cli vulkan-runtime PROPERTIES COST 100)
tandem_test(example-channeliser COMMAND example-channeliser)
tandem_test(example-own-kernel COMMAND example-own_kernel)
tandem_test(example-spectrum COMMAND example-spectrum)
tandem_test(example-two-backends COMMAND example-two_backends)
foreach(backend IN ITEMS cuda vulkan)
    tandem_test(example-taylor-green-${backend} COMMAND example-taylor_green 32 1 ${backend}
                LABELS ${slow_if_sanitized})
    set_tests_properties(example-taylor-green-${backend} PROPERTIES SKIP_REGULAR_EXPRESSION
                         "no device|capability \"f64\"")
endforeach()
tandem_test(crossover COMMAND tandem-crossover --longest 512)
set_tests_properties(example-channeliser example-own-kernel example-spectrum example-two-backends
                     crossover PROPERTIES SKIP_REGULAR_EXPRESSION "no device")
if(TANDEM_VULKAN)
    set(layer $<$<BOOL:${validation_layer}>:VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation>)
    foreach(backend IN ITEMS cuda vulkan)
        tandem_test(example-frames-${backend} COMMAND example-frames ${backend} ENVIRONMENT ${layer})
        set_tests_properties(example-frames-${backend} PROPERTIES SKIP_REGULAR_EXPRESSION "no device"
                             FAIL_REGULAR_EXPRESSION "Validation Error")
    endforeach()
endif()

# Other drivers and subgroup widths take no other paths through the host's code.
if(TANDEM_VULKAN AND NOT TANDEM_SANITIZE)
    set(driver ${TANDEM_DEPS_DIR}/lavapipe/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)
    set(newer VK_DRIVER_FILES=${driver} VK_ICD_FILENAMES=${driver})
    set(suite tandem-tests --device vulkan:llvmpipe)
    file(GLOB older /usr/share/vulkan/icd.d/lvp_icd*.json)
    list(JOIN older : older)
    tandem_test(two-lavapipes-listed COMMAND tandem-fault-tests --device none --filter "*/while_devices*"
                ENVIRONMENT VK_DRIVER_FILES=${driver}:${older} VK_ICD_FILENAMES=${driver}:${older})
    tandem_test(newer-lavapipe-runtime COMMAND ${suite} --filter "!(fft_*)" --thin 2 ENVIRONMENT ${newer})
    tandem_test(newer-lavapipe-runtime-in-full COMMAND ${suite} --filter "!(fft_*)" ENVIRONMENT ${newer}
                LABELS slow)
    # The validation layer hides matrix units.
    tandem_test(newer-lavapipe-matrix-units COMMAND ${suite} --filter "@(adopt_vulkan|gemm_plan)/*"
                ENVIRONMENT ${newer} LP_NATIVE_VECTOR_WIDTH=256 TANDEM_VALIDATE=)
    fft_tests(newer-lavapipe vulkan:llvmpipe GROUPS ${result_groups} THIN 6 PHASE 2 ENVIRONMENT ${newer})
    fft_tests(newer-lavapipe vulkan:llvmpipe GROUPS cases THIN 6 PHASE 2 ENVIRONMENT ${newer})
    fft_tests_in_full(newer-lavapipe vulkan:llvmpipe ${newer})
    foreach(lanes IN ITEMS 4 8 16)
        math(EXPR bits "32 * ${lanes}")
        set(width ${newer} LP_NATIVE_VECTOR_WIDTH=${bits})
        if(NOT lanes EQUAL 8)
            tandem_test(newer-lavapipe-${lanes}-lanes COMMAND ${suite} --filter "@(subset|ops)/*"
                        ENVIRONMENT ${width})
            fft_tests(newer-lavapipe-${lanes}-lanes vulkan:llvmpipe GROUPS random/width_sample
                      THIN 3 PHASE 0 ENVIRONMENT ${width})
        endif()
        tandem_test(newer-lavapipe-${lanes}-lanes-sweeps COMMAND ${suite} --slow --shards 3
                    --filter "fft_random/*" ENVIRONMENT ${width} LABELS slow)
        set_tests_properties(newer-lavapipe-${lanes}-lanes-sweeps PROPERTIES TIMEOUT 20000)
    endforeach()
endif()

if(TANDEM_PYTHON)
    set(tests ${CMAKE_CURRENT_SOURCE_DIR}/python)
    set(path PYTHONPATH=${PROJECT_BINARY_DIR}/python:${tests})
    set(scipy_suite ${pytest} -p scipy_suite --pyargs scipy.fft.tests)
    foreach(backend IN ITEMS cuda vulkan)
        set(on ${path} TANDEM_DEVICE=${backend})
        tandem_test(python-${backend} COMMAND ${pytest} ${tests} -m "not slow" ENVIRONMENT ${on})
        tandem_test(python-${backend}-scipy COMMAND ${scipy_suite} --every 200 ENVIRONMENT ${on})
        tandem_test(python-${backend}-sweeps COMMAND ${pytest} ${tests} -m slow ENVIRONMENT ${on}
                    LABELS slow)
        tandem_test(python-${backend}-scipy-in-full COMMAND ${scipy_suite} ENVIRONMENT ${on} LABELS slow)
        set_tests_properties(python-${backend}-scipy-in-full PROPERTIES TIMEOUT 20000)
    endforeach()
    tandem_test(bench-exact COMMAND ${python} -B ${PROJECT_SOURCE_DIR}/bench/exact.py --shrink 4096
                --filter "^noise|aes|digest" ENVIRONMENT ${path})
    set_tests_properties(bench-exact PROPERTIES SKIP_REGULAR_EXPRESSION "no device|needs OpenSSL")
    if(have_cuda)
        tandem_test(python-fake-cuda COMMAND ${pytest} ${tests}/test_dlpack.py ${tests}/test_nvidia_wheels.py
                    ENVIRONMENT ${path} TANDEM_DEVICE=cuda:0 LD_LIBRARY_PATH=${fake_folder})
    endif()
endif()

if(TANDEM_PYTHON)
    include(ops/tests.cmake)
endif()

include(faults/tests.cmake)
include(fuzz/tests.cmake)
include(devices/tests.cmake)
include(manual/tests.cmake)

if(TARGET tandem_mpi)
    include(mpi/tests.cmake)
endif()

if(TANDEM_INSTALL AND TANDEM_STATIC)
    set(tests ${CMAKE_CURRENT_SOURCE_DIR}/packaging)
    set(on ENVIRONMENT TANDEM_BUILD=${PROJECT_BINARY_DIR})
    tandem_test(packages-installed COMMAND ${pytest} ${tests}/test_installed.py -m "not slow" ${on})
    tandem_test(packages-wheel COMMAND ${pytest} ${tests}/test_wheel.py -m "not slow" ${on})
    tandem_test(packages-from-source COMMAND ${pytest} ${tests} -m slow ${on} LABELS slow)
endif()
