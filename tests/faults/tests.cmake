# Exhausted memory, a lost device, many threads and processes, and long runs.
set(here ${CMAKE_CURRENT_LIST_DIR})
file(GLOB sources CONFIGURE_DEPENDS ${here}/*.c)
add_executable(tandem-fault-tests ${sources} cache_folder.c evidence_cases.c harness.c main.c pair.c random.c)
target_link_libraries(tandem-fault-tests PRIVATE tandem_objects tandem_tool_support tandem_cmocka tandem_fftw)
target_compile_options(tandem-fault-tests PRIVATE -Wno-unused-parameter -O0 -include ${here}/groups.h)
foreach(name IN ITEMS malloc calloc realloc free write _Znwm)
    target_link_options(tandem-fault-tests PRIVATE LINKER:--wrap=${name})
endforeach()
# The linker also wraps what shared libraries refer to, and refuses them a hidden wrapper.
set_target_properties(tandem-fault-tests PROPERTIES C_VISIBILITY_PRESET default BUILD_RPATH $ORIGIN/../lib)

# The sanitizers' build looks for wrong accesses after a failure, and the other for all the rest.
set(share "")
if(TANDEM_SANITIZE)
    set(share --filter "@(memory/all*|loss/every*)")
endif()
foreach(backend IN ITEMS cuda vulkan)
    set(suite tandem-fault-tests --device ${backend})
    tandem_test(faults-${backend} COMMAND ${suite} ${share})
    tandem_test(faults-${backend}-sweeps COMMAND ${suite} --slow LABELS slow)
    set_tests_properties(faults-${backend}-sweeps PROPERTIES TIMEOUT 20000)
endforeach()
tandem_test(faults-host COMMAND tandem-fault-tests --device none)

# cuBLASLt leaks when it fails to start, as it does on the fake driver.
if(have_cuda AND NOT TANDEM_SANITIZE)
    set(suite tandem-fault-tests --device cuda)
    set(on_fake ENVIRONMENT LD_LIBRARY_PATH=${fake_folder})
    # The first six scenarios give NVRTC little to compile, and the last is of sharing with CUDA.
    tandem_test(faults-fake-cuda COMMAND ${suite} --filter "@(@(memory|loss)/*/[0-5]|soak/calls|vendors/*)" ${on_fake})
    tandem_test(faults-fake-cuda-sharing COMMAND tandem-fault-tests --device vulkan:llvmpipe
                --filter "memory/*/20" ${on_fake})
    tandem_test(faults-fake-cuda-sweeps COMMAND ${suite} --slow ${on_fake} LABELS slow)
    set_tests_properties(faults-fake-cuda-sweeps PROPERTIES TIMEOUT 20000)
endif()
