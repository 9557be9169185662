# Finding a dependency that must be new enough: in <Name>_ROOT, a Vulkan SDK, the system, and last in
# the checkout's .deps folder, which scripts/fetch-deps fills.
include_guard()

set(deps_folder ${PROJECT_SOURCE_DIR}/.deps)
if(CMAKE_CROSSCOMPILING)
    string(APPEND deps_folder /${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
endif()
set(TANDEM_DEPS_DIR ${deps_folder} CACHE PATH "Where fetched dependencies go")

function(tandem_fetch name)
    if(TANDEM_FETCH AND CMAKE_HOST_UNIX)
        execute_process(COMMAND ${CMAKE_COMMAND} -E env CMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}
                                ${PROJECT_SOURCE_DIR}/scripts/fetch-deps ${TANDEM_DEPS_DIR} ${name})
    endif()
endfunction()

# Every package carries these. A header with no licence file nearby stands in for one, since each
# begins with its notice.
function(tandem_note_licence name header package)
    string(REGEX REPLACE "/include(/.*)?$" "" prefix ${${name}_INCLUDE_DIR})
    set(places ${prefix}/share/doc/${package} ${prefix}/share/doc/${name}
               ${prefix}/share/licenses/${name} ${${name}_ROOT})
    find_file(licence NAMES copyright LICENSE LICENSE.txt LICENSE.md PATHS ${places}
              NO_DEFAULT_PATH NO_CACHE)
    if(NOT licence)
        set(licence ${${name}_INCLUDE_DIR}/${header})
    endif()
    tandem_carry_licence(${name} ${licence})
endfunction()

function(tandem_carry_licence name file)
    configure_file(${file} ${PROJECT_BINARY_DIR}/licenses/${name}.txt COPYONLY NO_SOURCE_PERMISSIONS)
    # Debian's files only point to this text.
    set(apache /usr/share/common-licenses/Apache-2.0)
    file(STRINGS ${file} points_to_apache REGEX ${apache})
    if(points_to_apache AND EXISTS ${apache} AND NOT file STREQUAL apache)
        tandem_carry_licence(Apache-2.0 ${apache})
    endif()
endfunction()
file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/licenses)
tandem_carry_licence(Tandem ${PROJECT_SOURCE_DIR}/LICENSE)

function(tandem_check_header_version result folder)
    file(STRINGS ${folder}/${arg_HEADER} line REGEX "${arg_PATTERN}" LIMIT_COUNT 1)
    if(NOT line MATCHES "${arg_PATTERN}" OR CMAKE_MATCH_1 VERSION_LESS arg_LEAST)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

# Sets <name>_INCLUDE_DIR to a folder whose HEADER has a line that matches PATTERN, with a version of
# at least LEAST in its first group. PACKAGE is Debian's name for it, which scripts/fetch-deps takes.
function(tandem_find_header name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;PATTERN;LEAST;PACKAGE" "SUFFIXES")
    list(TRANSFORM arg_SUFFIXES PREPEND include/ OUTPUT_VARIABLE nested)
    foreach(attempt IN ITEMS installed fetched)
        find_path(${name}_INCLUDE_DIR ${arg_HEADER}
                  HINTS ${${name}_ROOT} ENV ${name}_ROOT ENV VULKAN_SDK
                  PATHS ${TANDEM_DEPS_DIR}
                  PATH_SUFFIXES include ${nested} ${arg_SUFFIXES}
                  VALIDATOR tandem_check_header_version)
        if(NOT ${name}_INCLUDE_DIR AND attempt STREQUAL installed)
            tandem_fetch(${arg_PACKAGE})
        endif()
    endforeach()
    if(${name}_INCLUDE_DIR)
        tandem_note_licence(${name} ${arg_HEADER} ${arg_PACKAGE})
    endif()
endfunction()

function(tandem_missing name what package)
    message(FATAL_ERROR "The Vulkan backend needs ${what}. Install ${package} (Debian 13 has it new "
                        "enough) or a Vulkan SDK, or set ${name}_ROOT, or pass -DTANDEM_VULKAN=OFF.")
endfunction()
