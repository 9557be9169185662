# Finding a dependency that must be new enough: in <Name>_ROOT, a Vulkan SDK, the system, and last in
# the checkout's .deps folder, which scripts/fetch-deps fills.
include_guard()

set(TANDEM_DEPS_DIR ${PROJECT_SOURCE_DIR}/.deps CACHE PATH "Where fetched dependencies go")

function(tandem_fetch name)
    if(TANDEM_FETCH AND UNIX)
        execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-deps ${TANDEM_DEPS_DIR} ${name})
    endif()
endfunction()

function(tandem_check_header_version result folder)
    file(STRINGS ${folder}/${arg_HEADER} line REGEX "${arg_PATTERN}" LIMIT_COUNT 1)
    if(NOT line MATCHES "${arg_PATTERN}" OR CMAKE_MATCH_1 VERSION_LESS arg_LEAST)
        set(${result} FALSE PARENT_SCOPE)
    endif()
endfunction()

# Sets <name>_INCLUDE_DIR to a folder whose HEADER has a line that matches PATTERN, with a version of
# at least LEAST in its first group. FETCH is the dependency's name in scripts/fetch-deps.
function(tandem_find_header name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;PATTERN;LEAST;FETCH" "SUFFIXES")
    list(TRANSFORM arg_SUFFIXES PREPEND include/ OUTPUT_VARIABLE nested)
    foreach(attempt IN ITEMS installed fetched)
        find_path(${name}_INCLUDE_DIR ${arg_HEADER}
                  HINTS ${${name}_ROOT} ENV ${name}_ROOT ENV VULKAN_SDK
                  PATHS ${TANDEM_DEPS_DIR}
                  PATH_SUFFIXES include ${nested} ${arg_SUFFIXES}
                  VALIDATOR tandem_check_header_version)
        if(NOT ${name}_INCLUDE_DIR AND attempt STREQUAL installed)
            tandem_fetch(${arg_FETCH})
        endif()
    endforeach()
endfunction()

function(tandem_missing name what package)
    message(FATAL_ERROR "The Vulkan backend needs ${what}. Install ${package} (Debian 13 has it new "
                        "enough) or a Vulkan SDK, or set ${name}_ROOT, or pass -DTANDEM_VULKAN=OFF.")
endfunction()
