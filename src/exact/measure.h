/* The evidence pipeline's work on a device. All of it runs within OP_RUN(). */
#ifndef TANDEM_EXACT_MEASURE_H
#define TANDEM_EXACT_MEASURE_H

#include "exact/contract.h"
#include "exact/launch.h"

/* The cells that a thread takes in the search for candidates. Each stage has room for whole spans.
 */
#define SPAN_CELLS 8

/* A measurement first sets every bit of both words, and last of all writes the count. */
typedef struct progress {
    uint32_t count; /* Of the candidates. */
    uint32_t has_begun;
} progress;
#define NOT_MEASURED UINT32_MAX

/* Where each stage from the input to the candidates lies, and its leaves. */
typedef struct measurement {
    gpu_location stages[GPU_EVIDENCE_STAGES], leaves[GPU_EVIDENCE_STAGES];
    gpu_location progress;
} measurement;

/* The caller places the input, the candidates, the leaves and the progress. The rest is scratch. */
gpu_status measure_stages(op_call *call, const contract *terms, measurement places);

/* Each is a word for each cell. */
gpu_status follow_drift(op_call *call, const contract *terms, gpu_location drifts,
                        gpu_location norms);

/* From stages 4 to 6. `count` is in device memory. */
gpu_status list_candidates(op_call *call, const contract *terms, const measurement *places,
                           gpu_location count);

#endif
