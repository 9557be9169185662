# `tandem bench`.
add_library(tandem_bench STATIC cases.c checks.c command.c contest.c filter.c latency.c measure.c
                                parallel.c pipeline.c planning.c random_cases.c report.c sharing.c
                                summary.c tables.c via_tandem.c)
target_link_libraries(tandem_bench PUBLIC tandem_tool_support tandem PRIVATE Threads::Threads)
target_compile_definitions(tandem_bench PRIVATE ${backend_flags})
if(have_cuda)
    target_sources(tandem_bench PRIVATE cuda_side.c direct_cufft.c)
    target_link_libraries(tandem_bench PRIVATE tandem_cuda_headers ${CMAKE_DL_LIBS})
endif()
if(have_vkfft)
    target_sources(tandem_bench PRIVATE direct_vkfft.c vulkan_multiply.c vulkan_side.c)
    set_source_files_properties(direct_vkfft.c PROPERTIES COMPILE_OPTIONS "${vkfft_options}")
    target_link_libraries(tandem_bench PRIVATE tandem_vkfft tandem_volk tandem_glslang)
endif()

# A program of its own, since FFTW is under the GPL.
if(TARGET tandem_fftw)
    add_executable(tandem-crossover crossover.c)
    target_link_libraries(tandem-crossover PRIVATE tandem_bench tandem_fftw)
endif()
if(TARGET tandem_fftw_mpi)
    add_executable(tandem-mpi-bench mpi.c mpi_fftw.c)
    target_link_libraries(tandem-mpi-bench PRIVATE tandem_bench tandem_mpi tandem_fftw_mpi)
endif()
