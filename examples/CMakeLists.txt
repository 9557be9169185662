foreach(example IN ITEMS channeliser own_kernel spectrum two_backends)
    add_executable(example-${example} ${example}.c)
    target_link_libraries(example-${example} PRIVATE tandem::tandem m)
endforeach()

if(TANDEM_VULKAN)
    add_executable(example-frames frames/frames.c frames/renderer.c)
    target_link_libraries(example-frames PRIVATE tandem::tandem tandem_volk m)
endif()
