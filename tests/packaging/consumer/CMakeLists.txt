# A user's project. With TANDEM_SOURCE it builds that folder, and otherwise finds an installed copy.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)

if(TANDEM_SOURCE)
    add_subdirectory(${TANDEM_SOURCE} tandem)
else()
    find_package(tandem 1.0 REQUIRED)
endif()

set(CMAKE_CXX_STANDARD 20)
foreach(library IN ITEMS tandem static)
    foreach(language IN ITEMS c cpp)
        add_executable(${language}-${library} impulse.${language})
        target_link_libraries(${language}-${library} PRIVATE tandem::${library})
    endforeach()
endforeach()
