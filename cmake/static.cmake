# The static library is one partially linked object, whose only global symbols are the API's. So it
# links into a program that has its own volk, Vulkan loader or glslang.

# Gathers the archives among a target's dependencies, and the files of any shared ones.
function(tandem_gather_libraries target)
    get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
    foreach(link IN LISTS links)
        string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" link ${link})
        if(NOT TARGET ${link})
            continue()
        endif()
        get_target_property(type ${link} TYPE)
        if(type STREQUAL STATIC_LIBRARY)
            list(APPEND archives ${link})
        elseif(type STREQUAL SHARED_LIBRARY)
            get_target_property(file ${link} LOCATION)
            list(APPEND static_needs ${file})
        endif()
        tandem_gather_libraries(${link})
    endforeach()
    return(PROPAGATE archives static_needs)
endfunction()

set(archives "")
set(static_needs "")
tandem_gather_libraries(tandem_objects)
if(TANDEM_VULKAN)
    set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
    list(FILTER cxx_runtime INCLUDE REGEX "c\\+\\+")
    list(APPEND static_needs ${cxx_runtime})
endif()
list(APPEND static_needs m pthread ${CMAKE_DL_LIBS})
list(REMOVE_DUPLICATES static_needs)
list(REMOVE_DUPLICATES archives)
list(TRANSFORM archives REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archive_files)

set(object ${PROJECT_BINARY_DIR}/tandem.o)
add_custom_command(
    OUTPUT ${object}
    # Left in groups, a template's instance would be dropped for the program's own, whose name ours
    # no longer has.
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -Wl,--force-group-allocation
            $<$<STREQUAL:${CMAKE_CXX_COMPILER_ID},GNU>:-flinker-output=nolto-rel> -o ${object}
            $<TARGET_OBJECTS:tandem_objects> -Wl,--start-group ${archive_files} -Wl,--end-group
    # A "unique" symbol can be made local only by way of weak.
    COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z* ${object}
    COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-hidden --keep-global-symbol=gpu_*
            --keep-global-symbol=fft_* ${object}
    DEPENDS tandem_objects $<TARGET_OBJECTS:tandem_objects> ${archives}
    COMMAND_EXPAND_LISTS VERBATIM)

add_library(tandem_static STATIC ${object})
add_library(tandem::static ALIAS tandem_static)
set_target_properties(tandem_static PROPERTIES OUTPUT_NAME tandem EXPORT_NAME static
                      LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_include_directories(tandem_static INTERFACE ${public_headers})
target_link_libraries(tandem_static INTERFACE ${static_needs})
