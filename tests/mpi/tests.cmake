# libtandem_mpi, on this machine alone.
if(NOT TARGET tandem_fftw_mpi)
    message(FATAL_ERROR "The tests of libtandem_mpi need FFTW-MPI. Install libfftw3-mpi-dev, or pass "
                        "-DTANDEM_MPI=OFF.")
endif()
file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(tandem-mpi-tests ${sources} ${CMAKE_CURRENT_LIST_DIR}/../random.c)
target_link_libraries(tandem-mpi-tests PRIVATE tandem_mpi_objects tandem_tool_support tandem_fftw_mpi)
target_compile_options(tandem-mpi-tests PRIVATE -Wno-unused-parameter)
foreach(name IN ITEMS malloc calloc realloc gpu_buffer_create fft_plan_create gpu_copy gpu_event_record
                      fft_execute MPI_Irecv)
    target_link_options(tandem-mpi-tests PRIVATE LINKER:--wrap=${name})
endforeach()
# The linker also wraps what shared libraries refer to, and refuses them a hidden wrapper.
set_target_properties(tandem-mpi-tests PROPERTIES C_VISIBILITY_PRESET default)

set(launcher ${PROJECT_SOURCE_DIR}/scripts/mpirun-here)
set(on_one_machine MPIEXEC=${MPIEXEC_EXECUTABLE} LP_NUM_THREADS=0)
if(TANDEM_SANITIZE)
    # MPI's own leaks have no names to suppress them by, as it unloads its modules.
    list(APPEND on_one_machine ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0)
endif()

# Further arguments are those of tandem_test().
function(mpi_test name ranks)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMMAND;ENVIRONMENT;LABELS")
    # So that `ctest -L mpi` is quick.
    set(label mpi)
    if(arg_LABELS)
        set(label ${arg_LABELS})
    endif()
    tandem_test(mpi-${name} COMMAND ${launcher} ${ranks} ${arg_COMMAND} LABELS ${label}
                ENVIRONMENT ${on_one_machine} ${arg_ENVIRONMENT})
    set_tests_properties(mpi-${name} PROPERTIES PROCESSORS ${ranks})
endfunction()

set(suite $<TARGET_FILE:tandem-mpi-tests>)
mpi_test(schedules 1 COMMAND ${suite} --devices none LABELS ${slow_if_sanitized})
set_tests_properties(mpi-schedules PROPERTIES COST 100)
mpi_test(schedules-sweeps 1 COMMAND ${suite} --devices none --slow LABELS slow)
set(counts 1 2 3 4 6)
if(TANDEM_SANITIZE)
    set(counts 2)
endif()
foreach(ranks IN LISTS counts)
    foreach(backend IN ITEMS cuda vulkan)
        mpi_test(${backend}-${ranks} ${ranks} COMMAND ${suite} --devices ${backend})
        mpi_test(${backend}-${ranks}-sweeps ${ranks} COMMAND ${suite} --devices ${backend} --slow
                 --time-limit 600 LABELS slow)
    endforeach()
endforeach()
mpi_test(mixed 4 COMMAND ${suite} --devices cuda,vulkan)
if(have_cuda AND TANDEM_VULKAN)
    mpi_test(fake-cuda-devices 3 COMMAND ${suite} --devices vulkan:llvmpipe --filter devices/*
             ENVIRONMENT LD_LIBRARY_PATH=${fake_folder})
endif()

if(NOT TANDEM_SANITIZE)
    mpi_test(example-poisson 2 COMMAND $<TARGET_FILE:example-poisson> 24)
    mpi_test(bench 2 COMMAND $<TARGET_FILE:tandem-mpi-bench> --shapes "f32 12x12" --splits slabs-transposed
             --workspace 1 --fftw 1 --json mpi-bench.json)
    tandem_test(mpi-model COMMAND ${python} ${PROJECT_SOURCE_DIR}/bench/mpi_model.py mpi-bench.json LABELS mpi)
    set_tests_properties(mpi-model PROPERTIES DEPENDS mpi-bench PASS_REGULAR_EXPRESSION "4096 . 1024 "
                         SKIP_REGULAR_EXPRESSION "No such file")
    set_tests_properties(mpi-example-poisson mpi-bench PROPERTIES SKIP_REGULAR_EXPRESSION "no device")
endif()
