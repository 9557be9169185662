/* Making evidence of what a device measured, on all of the host's cores. */
#ifndef TANDEM_EXACT_ADMISSION_H
#define TANDEM_EXACT_ADMISSION_H

#include "exact/evidence.h"

typedef struct host_report {
    size_t count;
    const gpu_evidence_candidate *candidates;
    const void *leaves[GPU_EVIDENCE_STAGES]; /* From the input to the candidates. */
} host_report;

gpu_status admit_report(const contract *terms, const host_report *report, gpu_evidence **out);

#endif
