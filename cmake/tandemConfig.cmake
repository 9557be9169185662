# find_package(tandem) gives tandem::tandem and tandem::static, and with COMPONENTS mpi, tandem::mpi.
include(${CMAKE_CURRENT_LIST_DIR}/tandemTargets.cmake)

if(mpi IN_LIST tandem_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/tandemMpiTargets.cmake)
    find_package(MPI QUIET COMPONENTS C)
    if(MPI_C_FOUND)
        include(${CMAKE_CURRENT_LIST_DIR}/tandemMpiTargets.cmake)
        set(tandem_mpi_FOUND TRUE)
    endif()
endif()

foreach(tandem_component IN LISTS tandem_FIND_COMPONENTS)
    if(tandem_FIND_REQUIRED_${tandem_component} AND NOT tandem_${tandem_component}_FOUND)
        set(tandem_FOUND FALSE)
        string(CONCAT tandem_NOT_FOUND_MESSAGE "The component ${tandem_component} is missing. The only "
                      "one is mpi, which needs MPI for C, and a Tandem that was built with it.")
    endif()
endforeach()
