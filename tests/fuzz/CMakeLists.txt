# The fuzzer, which scripts/fuzz builds with clang. It has a library of its own, with no backend.
cmake_minimum_required(VERSION 3.25)
project(tandem-fuzz LANGUAGES C CXX)
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)

set(sanitizers address,undefined,float-cast-overflow)
# The stack's depth varies with where it starts, and would steer each run differently.
add_compile_options(-gline-tables-only -fsanitize=fuzzer-no-link,${sanitizers}
                    -fno-sanitize-recover=all -fno-sanitize-coverage=stack-depth)
foreach(part IN ITEMS VULKAN CUDA MPI STATIC)
    set(TANDEM_${part} OFF CACHE BOOL "")
endforeach()
add_subdirectory(${root} tandem EXCLUDE_FROM_ALL)

find_program(python python3 HINTS ${root}/.venv/bin REQUIRED)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${root}/include/tandem/*.h)
add_custom_command(OUTPUT listed_ops.c DEPENDS list_ops.py ${headers}
                   COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/list_ops.py listed_ops.c
                           ${CMAKE_C_COMPILER} ${root}/include/tandem/tandem.h)

# libtandem_mpi is built on this folder's mpi.h, which has no nodes to choose devices on.
file(GLOB sources CONFIGURE_DEPENDS *.c ${root}/src/mpi/*.c)
list(FILTER sources EXCLUDE REGEX /mpi/device.c$)
add_executable(tandem-fuzz ${sources} listed_ops.c ../null_device.c ../random.c
                           ${root}/tools/npy_read.c ${root}/tools/npy_write.c
                           ${root}/backends/vulkan/spirv.c)
target_include_directories(tandem-fuzz PRIVATE . ${root}/tools)
target_compile_definitions(tandem-fuzz PRIVATE _GNU_SOURCE)
target_link_libraries(tandem-fuzz PRIVATE tandem_objects)
# Variants are hashed by their addresses, which -no-pie keeps the same from run to run.
target_link_options(tandem-fuzz PRIVATE -fsanitize=fuzzer,${sanitizers} -no-pie
                    LINKER:--wrap=os_run_parallel,--wrap=os_now_ns,--wrap=op_launch_heavy)
