/* The evidence pipeline's work on a device. All of it runs within OP_RUN(). */
#ifndef TANDEM_EXACT_MEASURE_H
#define TANDEM_EXACT_MEASURE_H

#include "exact/contract.h"
#include "exact/launch.h"

/* The cells that a thread takes in the search for candidates. Each stage has room for whole spans.
 */
#define SPAN_CELLS 8

/* Where each stage from the input to the candidates lies, and its leaves. */
typedef struct measurement {
    gpu_location stages[GPU_EVIDENCE_STAGES], leaves[GPU_EVIDENCE_STAGES];
    gpu_location count; /* Of the candidates. It is written last. */
} measurement;

/* The caller places the input, the candidates, the leaves and the count. The rest is scratch. */
gpu_status measure_stages(op_call *call, const contract *terms, measurement places);

/* Each is a word for each cell. */
gpu_status follow_drift(op_call *call, const contract *terms, gpu_location drifts,
                        gpu_location norms);

/* From stages 4 to 6. `count` is in device memory. */
gpu_status list_candidates(op_call *call, const contract *terms, const measurement *places,
                           gpu_location count);

#endif
