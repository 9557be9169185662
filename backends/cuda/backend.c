/* The CUDA backend's vtable. */
#include "cuda/state.h"

#include "fft/library.h"
#include "gemm/problem.h"

extern const char cuda_prelude_text[], cuda_epilogue_text[];
extern const fft_library cufft_library;
extern const gemm_library cublaslt_library;

const gpu_backend cuda_backend = {
    .probe = cuda_probe,
    .device_create = cuda_device_create,
    .device_destroy = cuda_device_destroy,
    .device_free_bytes = cuda_device_free_bytes,
    .buffer_create = cuda_buffer_create,
    .buffer_destroy = cuda_buffer_destroy,
    .stream_create = cuda_stream_create,
    .stream_destroy = cuda_stream_destroy,
    .stream_check_exposed = cuda_stream_check_exposed,
    .copy = cuda_copy,
    .fill = cuda_fill,
    .dispatch = cuda_dispatch,
    .queues_at_once = true,
    .submit = cuda_submit,
    .batch_done = cuda_batch_done,
    .finish = cuda_finish,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_record = cuda_event_record,
    .event_enqueue_wait = cuda_event_enqueue_wait,
    .event_wait = cuda_event_wait,
    .event_elapsed = cuda_event_elapsed,
    .graph_begin = cuda_graph_begin,
    .graph_end = cuda_graph_end,
    .graph_launch = cuda_graph_launch,
    .graph_destroy = cuda_graph_destroy,
    .languages = 1u << GPU_LANGUAGE_PORTABLE | 1u << GPU_LANGUAGE_CUDA | 1u << GPU_LANGUAGE_PTX,
    .prelude = cuda_prelude_text,
    .epilogue = cuda_epilogue_text,
    .kernel_create = cuda_kernel_create,
    .kernel_destroy = cuda_kernel_destroy,
    .list_matrix_units = cuda_list_matrix_units,
    .fft_library = &cufft_library,
    .gemm_library = &cublaslt_library,
    .share = &cuda_share_ops,
};
