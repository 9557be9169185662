/* FFTs of an array that is spread over the processes of an MPI communicator. This header needs
 * MPI's, and libtandem_mpi. docs/mpi.md has a whole program and the lines that launch it.
 *
 *     fft_mpi_params params = FFT_MPI_PARAMS(.rank = 3, .shape = {2048, 2048, 2048});
 *     fft_mpi_pencils(comm, true, &params);
 *     fft_mpi_plan_create(device, comm, &params, &plan);
 *     fft_mpi_execute(stream, plan, FFT_FORWARD,
 *                     &(fft_buffers)FFT_BUFFERS(.input = x, .output = y));
 *
 * Every process makes a collective call, and in the same order. If it fails on one, it gives all of
 * them that status and message. Only these cannot be shared: a NULL plan or communicator, MPI not
 * running, and a failure of MPI itself, which goes to the communicator's error handler and, if that
 * returns, gives GPU_ERR_COMMUNICATION. MPI is called on the calling thread alone. */
#ifndef TANDEM_MPI_H
#define TANDEM_MPI_H

#include <tandem/fft.h>

#include <mpi.h>

#define FFT_MPI_MAX_RANK 3

typedef struct fft_mpi_plan fft_mpi_plan;

/* Collective. Opens one of the devices that the selector matches, as for gpu_device_open(), and
 * that have the backend and the kind of the best match. The processes of a node choose in the order
 * of their ranks, each the first card that fewest have taken, through whichever backend. */
GPU_API gpu_status gpu_mpi_open_device(MPI_Comm comm, const char *selector, gpu_device **out);

/* What one process holds of the array, as a dense array of its own. This struct never grows. */
typedef struct fft_mpi_box {
    int64_t start[FFT_MPI_MAX_RANK];
    int64_t shape[FFT_MPI_MAX_RANK]; /* A 0 makes the box empty. */
    /* The axes from the slowest in memory to the fastest. All zero means row-major. */
    int order[FFT_MPI_MAX_RANK];
} fft_mpi_box;

/* The memory that is handed to MPI. */
typedef enum fft_mpi_transport {
    /* What $TANDEM_MPI_TRANSPORT names, "pinned" or "device". Else FFT_MPI_DEVICE, if the device is
     * CUDA's and MPI says that it is CUDA-aware. A device of another backend ignores the variable.
     */
    FFT_MPI_AUTO = 0,
    FFT_MPI_PINNED = 1,
    FFT_MPI_DEVICE = 2, /* CUDA alone. It takes the caller's word that MPI is CUDA-aware. */
} fft_mpi_transport;

typedef struct fft_mpi_params {
    size_t struct_size; /* Set by FFT_MPI_PARAMS(). */

    /* These are the same on every process. */
    int rank;                        /* Of the array: 2 or 3. Every axis is transformed. */
    int64_t shape[FFT_MPI_MAX_RANK]; /* The whole signal's. */
    /* The signal's: GPU_C64 by default, GPU_C128, GPU_F32 or GPU_F64. The spectrum of a real signal
     * holds n/2 + 1 values along the last axis. */
    gpu_dtype dtype;
    fft_norm norm;
    fft_direction only; /* Plans one direction alone; 0 for both. */

    /* These are each process's own. On either side, the boxes of all hold each element once. */
    fft_mpi_box signal;
    fft_mpi_box spectrum;
    /* The last axis of a real signal's box is stored padded from n to 2 * (n/2 + 1) values, as in
     * FFTW-MPI. Whatever writes the signal may change the padding. */
    bool padded;
    bool in_place; /* The output replaces the input. It implies `padded`. */
    /* As in fft_params, for the transforms on this device. */
    bool may_overwrite_input;
    bool tune;
    const char *engine;
    /* The most that the plan may hold, in bytes of device and pinned memory together. 0 means twice
     * the larger of the two boxes, or what it takes where that cannot be: see docs/mpi.md. */
    size_t workspace_limit;
    /* About how much is sent at a time, while the next chunk is computed; 0 to choose by rule. */
    size_t chunk_bytes;
    fft_mpi_transport transport;
} fft_mpi_params;
#define FFT_MPI_PARAMS(...) GPU_SIZED(fft_mpi_params, __VA_ARGS__)

/* These two set this process's boxes, by `rank`, `shape` and `dtype`. They are not collective. With
 * `transposed` the spectrum stays where its last transform leaves it, which saves an exchange. */

/* FFTW-MPI's split: blocks of ceil(n / processes) along the first axis, so the last may be short or
 * empty. A transposed spectrum is split along the second axis, which is then stored first. */
GPU_API gpu_status fft_mpi_slabs(MPI_Comm comm, bool transposed, fft_mpi_params *params);

/* A grid of processes over the first two axes, with lengths that differ by at most 1. A transposed
 * spectrum has it over the last two. The grid is the squarest that leaves no box empty either way,
 * or else none of the signal's. Of two axes, only one is split. Every box is row-major. */
GPU_API gpu_status fft_mpi_pencils(MPI_Comm comm, bool transposed, fft_mpi_params *params);

/* Collective. Compiles a plan and allocates its workspace. It keeps a duplicate of `comm`.
 *
 * Errors: GPU_ERR_INVALID if the processes disagree, or their boxes overlap or leave holes;
 * GPU_ERR_UNSUPPORTED for a box past the device's largest buffer; GPU_ERR_SCRATCH_LIMIT, naming the
 * bytes needed, past `workspace_limit`; GPU_ERR_NO_MEMORY; those of fft_plan_create(). */
GPU_API gpu_status fft_mpi_plan_create(gpu_device *device, MPI_Comm comm,
                                       const fft_mpi_params *params, fft_mpi_plan **out);

/* Collective. It is safe while work is queued, and may follow MPI_Finalize(). */
GPU_API void fft_mpi_plan_destroy(fft_mpi_plan *plan);

/* Collective. Transforms after the stream's earlier work, and before its later work. It returns
 * once the last message has arrived, with what remains queued. A plan serves any streams, but only
 * one thread at a time.
 *
 * Of `buffers` it takes the input and the output, at offsets that are multiples of a complex
 * value's size. An empty box needs no buffer. Out of place, the input is left as it was
 * unless the plan may overwrite it.
 *
 * Errors: GPU_ERR_RANGE if a buffer is too small; GPU_ERR_MISALIGNED; GPU_ERR_INVALID for overlap
 * other than in place, or if the directions differ; GPU_ERR_STATE, if there is anything to
 * exchange, on a stream that records or is a dry run. None of them touches the data anywhere. */
GPU_API gpu_status fft_mpi_execute(gpu_stream *stream, fft_mpi_plan *plan, fft_direction direction,
                                   const fft_buffers *buffers);

typedef struct fft_mpi_plan_info {
    size_t struct_size; /* Set by FFT_MPI_PLAN_INFO(). */
    /* This process's boxes as they lie in a buffer, and the size of that buffer. Setting `buffer`
     * makes one a tensor for other ops. */
    gpu_tensor signal;
    gpu_tensor spectrum;
    size_t signal_bytes;
    size_t spectrum_bytes;
    /* Device and pinned memory together. With no exchange it is taken from the stream's arena. */
    size_t workspace_bytes;
    size_t pinned_bytes;
    size_t table_bytes; /* Beside the workspace, as in fft_plan_info. */
    int exchanges;      /* How often a transform moves the array between processes. */
    int chunks;         /* Into how many, at most, an exchange is cut. */
    /* What this process sends in a forward transform, or in the inverse if only that is planned. */
    uint64_t sent_bytes;
    uint64_t messages;
    fft_mpi_transport transport; /* Never FFT_MPI_AUTO. */
} fft_mpi_plan_info;
#define FFT_MPI_PLAN_INFO() GPU_SIZED(fft_mpi_plan_info, )

GPU_API gpu_status fft_mpi_plan_get_info(const fft_mpi_plan *plan, fft_mpi_plan_info *info);

/* In seconds, on the slowest process. The parts are timed apart; in the total they overlap. */
typedef struct fft_mpi_times {
    size_t struct_size; /* Set by FFT_MPI_TIMES(). */
    double total;
    double fft;
    double packing;  /* Into and out of messages, and the copy of what stays on the device. */
    double staging;  /* To and from pinned memory. */
    double exchange; /* MPI itself. */
} fft_mpi_times;
#define FFT_MPI_TIMES() GPU_SIZED(fft_mpi_times, )

/* Collective. Times one transform, and then each of its parts alone. It takes and refuses what
 * fft_mpi_execute() does, and leaves noise in all that a transform may write. */
GPU_API gpu_status fft_mpi_measure(gpu_stream *stream, fft_mpi_plan *plan, fft_direction direction,
                                   const fft_buffers *buffers, fft_mpi_times *times);

#endif
