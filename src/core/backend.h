/* What a backend provides.
 *
 * The front end has validated every argument, holds the stream's lock, and keeps alive all that a
 * command uses. A backend hangs its state on each handle's `impl`. A `destroy` slot is also called
 * after its `create` failed, whenever that had set `impl`. */
#ifndef TANDEM_CORE_BACKEND_H
#define TANDEM_CORE_BACKEND_H

#include <tandem/buffer.h>
#include <tandem/device.h>
#include <tandem/kernel.h>

#define MAX_BACKEND_DEVICES 32

struct fft_library;
struct gemm_library;
struct tile_units;
struct share_ops;

/* Source that is ready for the backend's compiler: portable source has its prelude by now. */
typedef struct kernel_code {
    const char *data; /* Followed by a NUL. */
    size_t size;
    const char *entry;
    bool relaxed_math;
} kernel_code;

/* A launch within the device's limits. */
typedef struct kernel_dispatch {
    uint32_t first_group[3]; /* Zero unless a portable kernel's grid was split. */
    uint32_t groups[3];
    const void *params; /* With its addresses filled in. */
} kernel_dispatch;

typedef struct gpu_backend {
    /* Lists the usable devices, but for `backend` and `selector`; fails if none. It is called again
     * only after GPU_ERR_NO_MEMORY, which holds up the choice among all backends. So a driver that
     * cannot start must give another status, whatever its reason. */
    gpu_status (*probe)(gpu_device_info devices[MAX_BACKEND_DEVICES], size_t *count);
    gpu_status (*device_create)(gpu_device *device, size_t index);
    void (*device_destroy)(gpu_device *device);
    gpu_status (*device_free_bytes)(gpu_device *device, uint64_t *free_bytes);

    /* Sets `address`, and `host` if the buffer is pinned and the memory is not the caller's. */
    gpu_status (*buffer_create)(gpu_buffer *buffer);
    void (*buffer_destroy)(gpu_buffer *buffer);

    gpu_status (*stream_create)(gpu_stream *stream);
    void (*stream_destroy)(gpu_stream *stream); /* After a failure, work may still be running. */
    /* Optional: whether a stream that the caller also uses can take work now. */
    gpu_status (*stream_check_exposed)(gpu_stream *stream);

    /* Commands. Each runs after the one before it. A `bulk` copy crosses the bus, and is alone in
     * its batch so that it can go to a copy engine. Fills are aligned to 4 bytes. */
    gpu_status (*copy)(gpu_stream *stream, gpu_location target, gpu_location source, size_t size,
                       bool bulk);
    gpu_status (*fill)(gpu_stream *stream, gpu_location target, size_t size, uint32_t word);
    /* Optional: a write whose bytes travel within the commands. It is aligned as a fill is. */
    gpu_status (*write)(gpu_stream *stream, gpu_location target, const char *source, size_t size);
    gpu_status (*dispatch)(gpu_stream *stream, gpu_kernel *kernel, const kernel_dispatch *dispatch);

    /* Commands, waits and signals reach the driver as they come, so a batch only marks progress. */
    bool queues_at_once;
    /* Sends off the open batch, whose number is `stream->open_batch`. */
    gpu_status (*submit)(gpu_stream *stream);
    /* Whether a submitted batch has finished; with `wait`, blocks until it has. */
    gpu_status (*batch_done)(gpu_stream *stream, uint64_t batch, bool wait, bool *done);
    /* Optional: submits and waits for everything at once, where that is quicker. */
    gpu_status (*finish)(gpu_stream *stream);

    /* Of these, `record` and `enqueue_wait` are called with the event locked. */
    gpu_status (*event_create)(gpu_event *event);
    void (*event_destroy)(gpu_event *event);
    gpu_status (*event_record)(gpu_stream *stream, gpu_event *event); /* `submit` follows. */
    gpu_status (*event_enqueue_wait)(gpu_stream *stream, gpu_event *event);
    gpu_status (*event_wait)(gpu_event *event, uint64_t timeout_ns, bool *reached);
    gpu_status (*event_elapsed)(gpu_event *start, gpu_event *end, double *seconds);

    /* Between `begin` and `end`, commands go to `stream->recording`. */
    gpu_status (*graph_begin)(gpu_stream *stream, gpu_graph *graph);
    gpu_status (*graph_split)(gpu_stream *stream); /* Optional: ends a submission's worth. */
    gpu_status (*graph_end)(gpu_stream *stream, gpu_graph *graph);
    gpu_status (*graph_launch)(gpu_stream *stream, gpu_graph *graph); /* Opens its batch. */
    void (*graph_destroy)(gpu_graph *graph);

    unsigned languages; /* Bit 1 << gpu_language for each that it compiles. */
    /* What comes before and after a portable kernel, besides the parts that all backends share. */
    const char *prelude;
    const char *epilogue;
    /* Must call kernel_check_resources() before it hands the code to the device. */
    gpu_status (*kernel_create)(gpu_kernel *kernel, const kernel_code *code);
    void (*kernel_destroy)(gpu_kernel *kernel);

    /* Needed with GPU_CAP_MATRIX. Lists up to MAX_TILE_UNITS that multiply a value_type, with the
     * quickest first, and gives their count. */
    int (*list_matrix_units)(const gpu_device *device, int type, struct tile_units *units);

    const struct fft_library *fft_library;   /* Optional: the vendor's FFT. */
    const struct gemm_library *gemm_library; /* Optional: the vendor's GEMM. */
    const struct share_ops *share;           /* Needed with GPU_CAP_SHARE. */
} gpu_backend;

/* Stands in for a `create` slot, to make a handle's `impl` from `source`. */
typedef gpu_status (*device_maker)(gpu_device *device, const void *source);
typedef gpu_status (*buffer_maker)(gpu_buffer *buffer, const void *source);
typedef gpu_status (*stream_maker)(gpu_stream *stream, const void *source);

typedef struct backend_entry {
    const char *name;
    const gpu_backend *backend; /* NULL if the build left it out. */
} backend_entry;

#define MAX_BACKENDS 4

/* In order of preference; unused entries have no name. Defined in backends/backends.c. */
extern const backend_entry backend_table[MAX_BACKENDS];

#endif
