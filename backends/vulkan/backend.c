/* The Vulkan backend's vtable. */
#include "vulkan/state.h"

#include "fft/library.h"

extern const char vulkan_prelude_text[];
extern const fft_library vkfft_library;

const gpu_backend vulkan_backend = {
    .probe = vk_probe,
    .device_create = vk_device_create,
    .device_destroy = vk_device_destroy,
    .device_free_bytes = vk_device_free_bytes,
    .buffer_create = vk_buffer_create,
    .buffer_destroy = vk_buffer_destroy,
    .stream_create = vk_stream_create,
    .stream_destroy = vk_stream_destroy,
    .copy = vk_copy,
    .fill = vk_fill,
    .write = vk_write,
    .dispatch = vk_dispatch,
    .submit = vk_submit,
    .batch_done = vk_batch_done,
    .event_create = vk_event_create,
    .event_destroy = vk_event_destroy,
    .event_record = vk_event_record,
    .event_enqueue_wait = vk_event_enqueue_wait,
    .event_wait = vk_event_wait,
    .event_elapsed = vk_event_elapsed,
    .graph_begin = vk_graph_begin,
    .graph_split = vk_graph_split,
    .graph_end = vk_graph_end,
    .graph_launch = vk_graph_launch,
    .graph_destroy = vk_graph_destroy,
    .languages = 1u << GPU_LANGUAGE_PORTABLE | 1u << GPU_LANGUAGE_GLSL | 1u << GPU_LANGUAGE_SPIRV,
    .prelude = vulkan_prelude_text,
    .epilogue = "",
    .kernel_create = vk_kernel_create,
    .kernel_destroy = vk_kernel_destroy,
    .list_matrix_units = vk_list_matrix_units,
    .share = &vk_share_ops,
#if TANDEM_VKFFT
    .fft_library = &vkfft_library,
#endif
};
