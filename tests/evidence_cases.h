/* Inputs and results of the evidence pipeline, which are freed after the test. */
#ifndef TANDEM_TESTS_EVIDENCE_CASES_H
#define TANDEM_TESTS_EVIDENCE_CASES_H

#include "harness.h"

/* Stretches of every scale, from a few units of the last place to values that saturate. */
gpu_evidence_cell *random_cells(const gpu_evidence_params *params);

gpu_evidence *own_evidence(gpu_evidence *evidence);
gpu_evidence *by_reference(const gpu_evidence_params *params, const gpu_evidence_cell *cells);
gpu_evidence_info info_of_evidence(const gpu_evidence *evidence);

/* Fails, naming the first stage that differs. */
void check_same_evidence(const gpu_evidence *got, const gpu_evidence *wanted);

#endif
