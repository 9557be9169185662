# The ops, against PyTorch. A test's time goes into compiling, so only one set-up runs every op, and
# each of the others a sample of its own. Those labelled slow run every type and layout.
find_program(oracle_python python3 HINTS ${TANDEM_DEPS_DIR}/torch/bin NO_CACHE REQUIRED)
set(ops ${oracle_python} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_LIST_DIR})
set(path PYTHONPATH=${PROJECT_BINARY_DIR}/python)

# Takes the pytest options of the quick test, and then the variables of the set-up.
function(ops_test name quick)
    tandem_test(ops-${name} COMMAND ${ops} ${quick} ENVIRONMENT ${path} ${ARGN})
    tandem_test(ops-${name}-in-full COMMAND ${ops} ENVIRONMENT ${path} ${ARGN} LABELS slow)
    set_tests_properties(ops-${name}-in-full PROPERTIES TIMEOUT 20000)
endfunction()

set(every_op -m "not slow")
set(cooperating -k "test_results and not elementwise" --sample)
ops_test(cuda "${every_op}" TANDEM_DEVICE=cuda)
if(NOT TANDEM_VULKAN)
    return()
endif()

set(lavapipe TANDEM_DEVICE=vulkan:llvmpipe)
if(EXISTS ${driver})
    list(APPEND lavapipe ${newer})
endif()
# The samples are enough for the validation layer, which would add a third to this one's time, and
# for LLVM's passes, which would add a quarter. Mesa's own still run, as in a GPU's driver.
set(on_tiles "test_gemm or test_attention or test_moe or test_gguf or test_linalg or test_decoder_layer")
ops_test(8-lanes "${every_op};-k;not (${on_tiles})" ${lavapipe} LP_NATIVE_VECTOR_WIDTH=256 TANDEM_VALIDATE=
         GALLIVM_PERF=nopt)
tandem_test(ops-tiles COMMAND ${ops} ${every_op} -k "${on_tiles}"
            ENVIRONMENT ${path} ${lavapipe} LP_NATIVE_VECTOR_WIDTH=256 TANDEM_VALIDATE=)
# The distribution's lavapipe may end a thread's loops early, and get a widened index's sign wrong.
tandem_test(ops-long-loops COMMAND ${ops} -k "software_device_allows or (test_moe and out_of_range)"
            ENVIRONMENT ${path} TANDEM_DEVICE=vulkan:llvmpipe)
set_tests_properties(ops-8-lanes ops-tiles PROPERTIES COST 1000)
ops_test(4-lanes "${cooperating};320:4" ${lavapipe} LP_NATIVE_VECTOR_WIDTH=128)
# At this width the newer lavapipe overruns its own stack on some 64-bit code.
ops_test(16-lanes "-k;test_results;--sample;220:16" TANDEM_DEVICE=vulkan:llvmpipe LP_NATIVE_VECTOR_WIDTH=512
         TANDEM_WIDE_INDICES=1)
# The quick tests pose as the least class of device instead. This one also splits nearly every grid.
tandem_test(ops-weak-device-in-full COMMAND ${ops} LABELS slow ENVIRONMENT ${path} ${lavapipe}
            TANDEM_DISABLE=subgroups,float-atomics,atomic64 TANDEM_LIMITS=shared=16384,threads=128,groups=64)
set_tests_properties(ops-weak-device-in-full PROPERTIES TIMEOUT 20000)
tandem_test(bench-matrices ENVIRONMENT ${path} ${lavapipe} COMMAND ${oracle_python} -B
            ${PROJECT_SOURCE_DIR}/bench/matrices.py --shrink 64 --filter "^gemm f16 RRR$|^one token$")
tandem_test(bench-weights ENVIRONMENT ${path} ${lavapipe} COMMAND ${oracle_python} -B
            ${PROJECT_SOURCE_DIR}/bench/weights.py --shrink 16 --filter "Q8_0( f32)?$|^moe f16 up$")
tandem_test(bench-qr ENVIRONMENT ${path} ${lavapipe} COMMAND ${oracle_python} -B
            ${PROJECT_SOURCE_DIR}/bench/qr.py --shrink 1024 --filter "^geqrf f32 32$|^ormqr f32 32$")
foreach(bench IN ITEMS ops elementwise)
    tandem_test(bench-${bench} ENVIRONMENT ${path} ${lavapipe} COMMAND ${oracle_python} -B
                ${PROJECT_SOURCE_DIR}/bench/${bench}.py --mib 8 --filter ^gelu_backward)
endforeach()
if(have_cuda)
    set(compile ${ops} --compile-only -k "test_results or test_each_engine or test_the_backend_has")
    set(fake ENVIRONMENT ${path} TANDEM_DEVICE=cuda:0 LD_LIBRARY_PATH=${fake_folder})
    tandem_test(ops-nvrtc COMMAND ${compile} --sample 960:nvrtc ${fake})
    set_tests_properties(ops-nvrtc PROPERTIES COST 800)
    tandem_test(ops-nvrtc-in-full COMMAND ${compile} ${fake} LABELS slow)
    set_tests_properties(ops-nvrtc-in-full PROPERTIES TIMEOUT 20000)
endif()
