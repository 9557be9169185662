/* A case, as it is read from its file. */
#ifndef TANDEM_EXACT_CASE_FILE_H
#define TANDEM_EXACT_CASE_FILE_H

#include "exact/evidence.h"

/* The stored candidates and verdicts are not kept. They matched their digests, which stand for
 * them.
 */
struct gpu_case {
    contract *terms;
    gpu_evidence_params params;
    gpu_evidence_cell *cells;
    seal digests;
};

#endif
