# tandem_embed(TARGET SYMBOL FILE...) gives the target `const char SYMBOL[]`: the files, then a NUL.
# At build time this file is run again as a script, to write that array.

if(CMAKE_SCRIPT_MODE_FILE)
    set(hex "")
    foreach(input IN LISTS INPUTS)
        file(READ ${input} part HEX)
        string(APPEND hex ${part})
    endforeach()
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${hex}")
    file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = {${characters}0};\n")
    return()
endif()

function(tandem_embed target symbol)
    set(inputs "")
    foreach(input IN LISTS ARGN)
        cmake_path(ABSOLUTE_PATH input)
        list(APPEND inputs ${input})
    endforeach()
    set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
    add_custom_command(
        OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} "-DINPUTS=${inputs}" -DOUTPUT=${output}
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        DEPENDS ${inputs} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        VERBATIM)
    target_sources(${target} PRIVATE ${output})
endfunction()
