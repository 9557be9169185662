/* The native engine, as the plans see it: sequences of generated kernels, and their tables. */
#ifndef TANDEM_FFT_NATIVE_PROGRAM_H
#define TANDEM_FFT_NATIVE_PROGRAM_H

#include "fft/native/job.h"

#include "core/stream.h"

#define PROGRAM_SEQUENCES 2

/* Starts as all zero, and is then begun, given its sequences and compiled. After that it is only
 * read. */
typedef struct native_program {
    gpu_device *device;
    builder build;
    sequence sequences[PROGRAM_SEQUENCES];
    bytes launches[PROGRAM_SEQUENCES + 1]; /* The last are the setup's. */
    bytes kernels;
    gpu_buffer *constants; /* PLACE_COMPUTED, and then PLACE_TABLES. */
} native_program;

void program_begin(native_program *program, gpu_device *device, bool f64,
                   const native_style *style);

/* `functions` is the caller's source, or NULL. Waits for the tables. */
gpu_status program_compile(native_program *program, const char *functions);

/* Queues a sequence on a locked stream. `places` has the caller's, and the others are filled in. */
gpu_status program_run(gpu_stream *stream, const native_program *program, int index,
                       gpu_location scratch, gpu_location places[PLACE_COUNT]);

int program_passes(const native_program *program, int index);

void program_free(native_program *program);

#endif
