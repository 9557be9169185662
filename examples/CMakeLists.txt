foreach(example IN ITEMS channeliser own_kernel spectrum two_backends)
    add_executable(example-${example} ${example}.c)
    target_link_libraries(example-${example} PRIVATE tandem::tandem m)
endforeach()

add_executable(example-taylor_green taylor_green/taylor_green.c)
tandem_embed(example-taylor_green flow_text taylor_green/flow.comp)
target_link_libraries(example-taylor_green PRIVATE tandem::tandem m)

if(TANDEM_VULKAN)
    add_executable(example-frames frames/frames.c frames/renderer.c)
    target_link_libraries(example-frames PRIVATE tandem::tandem tandem_volk m)
endif()

if(TARGET tandem::mpi)
    add_executable(example-poisson poisson.c)
    target_link_libraries(example-poisson PRIVATE tandem::mpi m)
endif()
