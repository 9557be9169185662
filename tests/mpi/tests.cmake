# libtandem_mpi, on this machine alone.
if(NOT TARGET tandem_fftw_mpi)
    message(FATAL_ERROR "The tests of libtandem_mpi need FFTW-MPI. Install libfftw3-mpi-dev, or pass "
                        "-DTANDEM_MPI=OFF.")
endif()
file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
add_executable(tandem-mpi-tests ${sources})
target_link_libraries(tandem-mpi-tests PRIVATE tandem_mpi_objects tandem_tool_support tandem_fftw_mpi)
target_compile_options(tandem-mpi-tests PRIVATE -Wno-unused-parameter)
foreach(name IN ITEMS malloc calloc realloc gpu_buffer_create fft_plan_create gpu_copy gpu_event_record
                      fft_execute MPI_Irecv)
    target_link_options(tandem-mpi-tests PRIVATE LINKER:--wrap=${name})
endforeach()

set(launcher ${PROJECT_SOURCE_DIR}/scripts/mpirun-here)
set(on_one_machine MPIEXEC=${MPIEXEC_EXECUTABLE} LP_NUM_THREADS=0)
if(TANDEM_SANITIZE)
    # MPI's own leaks have no names to suppress them by, as it unloads its modules.
    list(APPEND on_one_machine ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0 TANDEM_VALIDATE=)
endif()

# Further arguments are those of tandem_test().
function(mpi_test name ranks)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMMAND;ENVIRONMENT;LABELS")
    tandem_test(mpi-${name} COMMAND ${launcher} ${ranks} ${arg_COMMAND} LABELS mpi ${arg_LABELS}
                ENVIRONMENT ${on_one_machine} ${arg_ENVIRONMENT})
    set_tests_properties(mpi-${name} PROPERTIES PROCESSORS ${ranks})
endfunction()

set(suite $<TARGET_FILE:tandem-mpi-tests>)
mpi_test(schedules 1 COMMAND ${suite} --devices none)
foreach(ranks IN ITEMS 1 2 3 4 6)
    mpi_test(vulkan-${ranks} ${ranks} COMMAND ${suite} --devices vulkan)
endforeach()
