/* What is kept of a pass once it is compiled. */
#ifndef TANDEM_FFT_NATIVE_LAUNCH_H
#define TANDEM_FFT_NATIVE_LAUNCH_H

#include "fft/native/program.h"

/* `scale` has the bits of the arithmetic's type. Kernels with the caller's functions have more. */
#define PASS_FIELDS                                                                                \
    gpu_address source, source_imag, source_factors, target, target_imag, target_factors,          \
        spectrum, computed, tables;                                                                \
    int64_t first, count;                                                                          \
    uint64_t scale;                                                                                \
    float direction
#define USER_FIELDS gpu_address user[FFT_USER_BUFFERS]
#define PASS_ADDRESSES 9

typedef struct binding {
    place place;
    size_t offset;
    int64_t step; /* Bytes for each entry of the outer axis that earlier parts took. */
} binding;

typedef struct launch {
    size_t kernel; /* In the program's list. */
    binding bindings[PASS_ADDRESSES];
    bool has_functions;
    uint32_t thread_bytes;
    uint64_t inner_groups; /* For each tile of the outer axis. */
    int outer_width;
    uint64_t scale;
    float direction;
} launch;

launch describe_launch(const pass *work, bool f64);

gpu_status run_launches(gpu_stream *stream, const native_program *program, const bytes *launches,
                        const sequence *steps, gpu_location places[PLACE_COUNT]);

#endif
