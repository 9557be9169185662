/* Stage 1 of the evidence pipeline, and the sizes that follow from it. */
#ifndef TANDEM_EXACT_CONTRACT_H
#define TANDEM_EXACT_CONTRACT_H

#include "core/error.h"

#include <tandem/evidence.h>

#define CONTRACT_VERSION 1

/* As the format numbers them, less one. */
typedef enum stage_id {
    STAGE_CONTRACT,
    STAGE_INPUT,
    STAGE_RESIDUAL,
    STAGE_SIGN,
    STAGE_WITNESS,
    STAGE_CONSENSUS,
    STAGE_CANDIDATES,
    STAGE_VERDICTS,
} stage_id;

/* The stage's very bytes. It is one allocation. */
typedef struct contract {
    uint32_t version, entities, windows;
    int32_t level_baseline, fault_baseline, alpha;
    uint32_t rule_count;
    gpu_evidence_rule rules[];
} contract;

/* Fills in the defaults, and checks. The result is to be freed. */
gpu_status contract_create(const gpu_evidence_params *params, contract **out);

/* Checks all but the rules, which may hold anything and need not be there. */
gpu_status contract_check(const contract *terms);

/* NULL if memory ran out. */
contract *contract_copy(const contract *terms);

/* They point into the contract. */
gpu_evidence_params contract_params(const contract *terms);

static inline uint32_t cell_count(const contract *terms)
{
    return terms->entities * terms->windows;
}

/* An entity's runs have a window between them. */
static inline uint32_t most_candidates(const contract *terms)
{
    return terms->entities * ((terms->windows + 1) / 2);
}

size_t stage_size(const contract *terms, stage_id which, size_t candidates);

#endif
