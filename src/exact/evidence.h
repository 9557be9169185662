/* A finished run of the evidence pipeline, and the host's part in it. */
#ifndef TANDEM_EXACT_EVIDENCE_H
#define TANDEM_EXACT_EVIDENCE_H

#include "exact/contract.h"
#include "exact/digest.h"

/* As a case file ends. */
typedef struct seal {
    uint8_t stages[GPU_EVIDENCE_STAGES][GPU_DIGEST_BYTES];
    uint8_t chain[GPU_DIGEST_BYTES];
} seal;

struct gpu_evidence {
    contract *terms;
    gpu_evidence_params params;
    size_t count;
    gpu_evidence_candidate *candidates;
    gpu_evidence_verdict *verdicts;
    seal digests;
};

/* With room for so many candidates and their verdicts. */
gpu_status evidence_create(const contract *terms, size_t count, gpu_evidence **out);

/* Gives these candidates their verdicts. Nothing else makes one. */
void evidence_judge(gpu_evidence *evidence, size_t first, size_t count);

void chain_digests(sha256_engine *engine, const seal *digests, uint8_t chain[GPU_DIGEST_BYTES]);

/* The number of the first stage whose digests differ; 0 if none does. */
int first_difference(const seal *one, const seal *other);

/* Adds the contract's digest to those of the other stages, and chains them. */
void evidence_seal(gpu_evidence *evidence, sha256_engine *engine);

#endif
