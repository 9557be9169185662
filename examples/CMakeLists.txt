foreach(example IN ITEMS own_kernel spectrum)
    add_executable(example-${example} ${example}.c)
    target_link_libraries(example-${example} PRIVATE tandem::tandem m)
endforeach()
