/* The state that the Vulkan backend's files share, and the slots that each of them fills. */
#ifndef TANDEM_VULKAN_STATE_H
#define TANDEM_VULKAN_STATE_H

#include "vulkan/adapter.h"
#include "vulkan/allocator.h"

#include "core/event.h"
#include "core/graph.h"
#include "kernel/kernel.h"
#include "share/ops.h"

#include <tandem/vulkan.h>

/* VK_TRY() for a call that makes `handle`, which Vulkan leaves undefined after a failure. */
#define VK_TRY_MAKING(handle, call)                                                                \
    do {                                                                                           \
        VkResult try_result = (call);                                                              \
        if (try_result < VK_SUCCESS) {                                                             \
            (handle) = VK_NULL_HANDLE;                                                             \
            return vk_failure(try_result, #call);                                                  \
        }                                                                                          \
    } while (0)

typedef struct vk_queue {
    VkQueue handle;
    /* The caller's lock, or else `mutex`. */
    void (*lock)(void *user);
    void (*unlock)(void *user);
    void *user;
    os_mutex mutex;
} vk_queue;

typedef struct vk_device {
    vk_adapter adapter;
    VkDevice handle;
    bool borrowed; /* It is the caller's, as is its one queue. */
    struct VolkDeviceTable api;
    VmaAllocator allocator;
    VkPipelineLayout layout; /* Of every kernel: push constants and nothing else. */
    uint32_t push_bytes;
    vk_queue compute[MAX_COMPUTE_QUEUES];
    vk_queue copy[MAX_COPY_QUEUES];
    atomic_uint streams_made;

    /* The most that one copy, fill or allocation of a sparse buffer covers; a power of two. */
    VkDeviceSize part_bytes;
    vk_queue spare;
    vk_queue *sparse_queue;        /* One of those above, if vk_uses_sparse(). */
    _Atomic uint64_t sparse_bytes; /* Of the sparse address space, in use. */
} vk_device;

static inline vk_device *vk_device_of(const void *handle)
{
    return ((const gpu_object *)handle)->device->impl;
}

extern const gpu_backend vulkan_backend;
extern const share_ops vk_share_ops;

/* On the caller's device, or for NULL on a new one. */
gpu_status vk_device_start(gpu_device *owner, const vk_adapter *adapter,
                           const gpu_vulkan_device *borrowed);
void vk_wait_for_queue(vk_device *device, vk_queue *queue);
void vk_wait_for_queues(vk_device *device);

/* A timeline at 0, which can be exported as these kinds of handle. */
gpu_status vk_create_timeline(vk_device *device, VkExternalSemaphoreHandleTypeFlags exports,
                              VkSemaphore *semaphore);
void vk_destroy_timeline(gpu_device *owner, VkSemaphore semaphore);

typedef struct vk_buffer {
    VkBuffer handle;
    VmaAllocation allocation;
    VkDeviceMemory memory;    /* In place of an allocation, if it is imported or shared. */
    struct vk_sparse *sparse; /* In place of either, for a buffer past one allocation. */
    VkDeviceSize offset;      /* Of the first byte, within a pinned page or the caller's buffer. */
    VkDeviceAddress address;
    VkBufferUsageFlags usage;
    bool one_family; /* Only the compute queues may use it, and not the copy engines. */
} vk_buffer;

#define BUFFER_USAGE (GPU_VULKAN_BUFFER_USAGE | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)

/* Creates the VkBuffer, with the `usage` that is set and no memory yet. */
gpu_status vk_create_unbound(vk_device *device, VkDeviceSize size, VkBufferCreateFlags flags,
                             const void *next, vk_buffer *buffer);

/* Creates a buffer for memory of this kind of handle, and binds such memory to it. */
gpu_status vk_create_external(vk_device *device, VkDeviceSize size, VkBufferUsageFlags usage,
                              VkExternalMemoryHandleTypeFlags type, vk_buffer *buffer);
gpu_status vk_bind_external(vk_device *device, vk_buffer *buffer);
void vk_find_address(vk_device *device, vk_buffer *buffer);
void vk_free_shared(gpu_buffer *buffer);

gpu_status vk_allocate(vk_device *device, size_t size, gpu_memory memory, vk_buffer *buffer,
                       void **host);
void vk_free(vk_device *device, vk_buffer *buffer);

/* GPU_ERR_UNSUPPORTED past one allocation, for a `kind` of buffer that cannot be sparse. */
gpu_status vk_check_one_allocation(const vk_device *device, size_t size, const char *kind);
/* After a failure too, vk_free() frees what this made. */
gpu_status vk_allocate_sparse(gpu_device *owner, size_t size, vk_buffer *buffer);
void vk_free_sparse(vk_device *device, struct vk_sparse *sparse);

/* Where the commands of a stream or a graph are written. */
typedef struct vk_recorder {
    VkCommandBuffer commands;        /* NULL until a command needs it. */
    VkPipelineStageFlags last_stage; /* Of the command that the next must wait for, if any. */
    VkPipeline bound;
    vk_buffer spill; /* Parameters too large to push. */
} vk_recorder;

/* The open command buffer of the stream, or of the graph that it records. */
gpu_status vk_stream_recorder(gpu_stream *stream, vk_recorder **out);
gpu_status vk_graph_recorder(gpu_graph *graph, vk_recorder **out);
gpu_status vk_begin_commands(vk_device *device, VkCommandBuffer commands,
                             VkCommandBufferUsageFlags usage);
gpu_status vk_end_commands(vk_device *device, vk_recorder *recorder, bool host_reads);
gpu_status vk_create_pool(vk_device *device, uint32_t family, VkCommandPoolCreateFlags flags,
                          VkCommandPool *pool);
gpu_status vk_allocate_commands(vk_device *device, VkCommandPool pool, VkCommandBuffer *commands);

/* A stream's progress: its value is the number of the last finished batch. Events share it. */
typedef struct vk_timeline {
    gpu_object object;
    VkSemaphore semaphore;
} vk_timeline;

typedef struct vk_point {
    vk_timeline *timeline;
    uint64_t value;
} vk_point;

/* An urgent wait polls for a while before it sleeps. */
gpu_status vk_wait_point(vk_point point, uint64_t timeout_ns, bool urgent, bool *reached);
/* The end of the open batch. */
vk_point vk_stream_point(const gpu_stream *stream);
gpu_status vk_stream_await(gpu_stream *stream, vk_point point);
/* Adds to the open batch's waits, or gives it its one signal besides the timeline's. */
void vk_stream_wait_for(gpu_stream *stream, VkSemaphore semaphore, uint64_t value);
void vk_stream_signal(gpu_stream *stream, VkSemaphore semaphore, uint64_t value);
/* The event's point, whose timeline is to be released. */
vk_point vk_event_point(gpu_event *event);
/* Sends the open batch, which holds one copy, to a copy engine if there is one. */
void vk_stream_use_copy_engine(gpu_stream *stream, bool upload);
/* Makes the open batch a run of finished command buffers, each a submission of its own. */
void vk_stream_replay(gpu_stream *stream, const VkCommandBuffer *parts, size_t count);

typedef struct vk_kernel {
    VkPipeline pipeline;
    bool params_in_memory;
} vk_kernel;

/* A portable kernel's push constants start with its grid's origin, a uvec4. */
#define GRID_ORIGIN_BYTES 16

gpu_status vk_probe(gpu_device_info devices[MAX_BACKEND_DEVICES], size_t *count);
gpu_status vk_device_create(gpu_device *owner, size_t index);
void vk_device_destroy(gpu_device *owner);
gpu_status vk_device_free_bytes(gpu_device *owner, uint64_t *free_bytes);
gpu_status vk_buffer_create(gpu_buffer *buffer);
void vk_buffer_destroy(gpu_buffer *buffer);
gpu_status vk_stream_create(gpu_stream *stream);
void vk_stream_destroy(gpu_stream *stream);
gpu_status vk_copy(gpu_stream *stream, gpu_location target, gpu_location source, size_t size,
                   bool bulk);
gpu_status vk_fill(gpu_stream *stream, gpu_location target, size_t size, uint32_t word);
gpu_status vk_write(gpu_stream *stream, gpu_location target, const char *source, size_t size);
gpu_status vk_dispatch(gpu_stream *stream, gpu_kernel *kernel, const kernel_dispatch *dispatch);
gpu_status vk_submit(gpu_stream *stream);
gpu_status vk_batch_done(gpu_stream *stream, uint64_t batch, bool wait, bool *done);
gpu_status vk_event_create(gpu_event *event);
void vk_event_destroy(gpu_event *event);
gpu_status vk_event_record(gpu_stream *stream, gpu_event *event);
gpu_status vk_event_enqueue_wait(gpu_stream *stream, gpu_event *event);
gpu_status vk_event_wait(gpu_event *event, uint64_t timeout_ns, bool *reached);
gpu_status vk_event_elapsed(gpu_event *start, gpu_event *end, double *seconds);
gpu_status vk_graph_begin(gpu_stream *stream, gpu_graph *graph);
gpu_status vk_graph_split(gpu_stream *stream);
gpu_status vk_graph_end(gpu_stream *stream, gpu_graph *graph);
gpu_status vk_graph_launch(gpu_stream *stream, gpu_graph *graph);
void vk_graph_destroy(gpu_graph *graph);
gpu_status vk_kernel_create(gpu_kernel *kernel, const kernel_code *code);
void vk_kernel_destroy(gpu_kernel *kernel);
int vk_list_matrix_units(const gpu_device *device, int type, struct tile_units *units);

#endif
