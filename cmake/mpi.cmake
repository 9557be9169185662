# libtandem_mpi. It reaches Tandem through the public API alone, and has its own copy of two helpers.
include(third_party/mpi.cmake)
if(NOT have_mpi)
    return()
endif()

add_library(tandem_mpi_helpers OBJECT src/core/bytes.c src/core/error.c)
target_include_directories(tandem_mpi_helpers PRIVATE src)
target_link_libraries(tandem_mpi_helpers PRIVATE tandem)
# clang-tidy loses track of va_start in a file that it is given twice.
set_target_properties(tandem_mpi_helpers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(GLOB sources CONFIGURE_DEPENDS src/mpi/*.c)
add_library(tandem_mpi_objects OBJECT ${sources})
target_sources(tandem_mpi_objects INTERFACE $<TARGET_OBJECTS:tandem_mpi_helpers>)
target_include_directories(tandem_mpi_objects PUBLIC src)
target_compile_definitions(tandem_mpi_objects PRIVATE
                           TANDEM_MPI_HAS_CUDA_QUERY=$<BOOL:${TANDEM_MPI_HAS_CUDA_QUERY}>)
target_link_libraries(tandem_mpi_objects PUBLIC tandem MPI::MPI_C $<$<BOOL:${UNIX}>:m>)

add_library(tandem_mpi SHARED)
add_library(tandem::mpi ALIAS tandem_mpi)
target_link_libraries(tandem_mpi PUBLIC tandem MPI::MPI_C PRIVATE tandem_mpi_objects)
set_target_properties(tandem_mpi PROPERTIES EXPORT_NAME mpi VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})
