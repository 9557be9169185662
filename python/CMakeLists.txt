# Puts a complete package into the build folder's python/. A wheel takes the sources as they are, and
# what is built here from the install component "python".
include(../third_party/dlpack.cmake)
if(NOT SKBUILD AND NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
    set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
set(package ${CMAKE_CURRENT_BINARY_DIR}/tandem)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ../include/tandem/*.h)
add_custom_command(
    OUTPUT ${package}/_abi.py
    COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_abi.py ${package}/_abi.py
            ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR}/include/tandem/tandem.h
            ${dlpack_INCLUDE_DIR}/dlpack/dlpack.h
    DEPENDS generate_abi.py ${headers}
    VERBATIM)

# A wheel can hold no links, so the library goes in under its plain name.
add_custom_command(OUTPUT ${package}/libtandem.so
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tandem> ${package}/libtandem.so
                   DEPENDS tandem)
set(built ${package}/_abi.py ${package}/libtandem.so)

add_library(tandem_capsule MODULE capsule.c)
target_include_directories(tandem_capsule SYSTEM PRIVATE ${dlpack_INCLUDE_DIR})
set_target_properties(tandem_capsule PROPERTIES C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tandem/*.py)
set(copies "")
foreach(source IN LISTS sources ITEMS tandem/py.typed)
    set(original ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    list(APPEND copies ${CMAKE_CURRENT_BINARY_DIR}/${source})
    add_custom_command(OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${source} DEPENDS ${original}
                       COMMAND ${CMAKE_COMMAND} -E copy ${original} ${source})
endforeach()
add_custom_target(tandem_python ALL DEPENDS ${built} ${copies} tandem_capsule)

if(SKBUILD)
    install(FILES ${built} DESTINATION tandem COMPONENT python)
    install(TARGETS tandem_capsule DESTINATION tandem COMPONENT python)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/licenses DESTINATION ${SKBUILD_METADATA_DIR}
            COMPONENT python)
endif()
