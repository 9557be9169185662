#include "exact/contract.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define UNIT GPU_EVIDENCE_UNIT
#define DEFAULT_ALPHA (UNIT / 8)

static const gpu_evidence_rule default_rules[] = {
    {GPU_WITNESS_SHOCK, 1, 8, 0, 0, true},
    {GPU_WITNESS_SPIKE | GPU_WITNESS_SUSTAINED | GPU_WITNESS_RAMP, 3, 0, 10, 15 * UNIT, true},
    {GPU_WITNESS_BURST, 2, 0, 0, 0, true},
    {GPU_WITNESS_SUSTAINED, 5, 0, 10, 0, true},
    {GPU_WITNESS_OSCILLATION, 3, 0, 5, 0, true},
    {GPU_WITNESS_FAULT_SPIKE, 2, 0, 0, 0, true},
    {GPU_WITNESS_PRECURSOR, 2, 0, 0, 0, true},
    {GPU_WITNESS_TRANSIENT, 1, 2, 0, 0, false},
};

static const struct {
    const char *name;
    size_t record_bytes;
} stages[GPU_EVIDENCE_STAGES] = {
    {"contract", sizeof(gpu_evidence_rule)},
    {"input", sizeof(gpu_evidence_cell)},
    {"residual", 2 * sizeof(int32_t)},
    {"sign", 3 * sizeof(int32_t)},
    {"witness", sizeof(uint32_t)},
    {"consensus", 2 * sizeof(uint32_t)},
    {"candidates", sizeof(gpu_evidence_candidate)},
    {"verdicts", sizeof(gpu_evidence_verdict)},
};

_Static_assert(sizeof(contract) == 7 * 4 && sizeof(gpu_evidence_rule) == 6 * 4 &&
                   sizeof(gpu_evidence_candidate) == 11 * 4,
               "the format's records have no padding");

const char *gpu_evidence_stage_name(int stage)
{
    return stage >= 1 && stage <= GPU_EVIDENCE_STAGES ? stages[stage - 1].name : "unknown";
}

size_t stage_size(const contract *terms, stage_id which, size_t candidates)
{
    if (which == STAGE_CONTRACT)
        return sizeof *terms + terms->rule_count * stages[which].record_bytes;
    return (which < STAGE_CANDIDATES ? cell_count(terms) : candidates) * stages[which].record_bytes;
}

static gpu_status check(const gpu_evidence_params *params)
{
    if (params->entities < 1 || params->windows < 1 ||
        params->entities > GPU_EVIDENCE_MAX_CELLS / params->windows)
        return gpu_fail(GPU_ERR_INVALID,
                        "there are %" PRId64 " entities of %" PRId64
                        " windows, and there must be from 1 to %d cells",
                        params->entities, params->windows, GPU_EVIDENCE_MAX_CELLS);
    if (params->alpha < 1 || params->alpha > UNIT)
        return gpu_fail(GPU_ERR_INVALID, "alpha is %" PRId32 "; it must be from 1 to %d",
                        params->alpha, UNIT);
    if (params->rule_count > GPU_EVIDENCE_MAX_RULES)
        return gpu_fail(GPU_ERR_INVALID, "there are %zu rules, and Tandem takes at most %d",
                        params->rule_count, GPU_EVIDENCE_MAX_RULES);
    return GPU_OK;
}

gpu_evidence_params contract_params(const contract *terms)
{
    return (gpu_evidence_params)GPU_EVIDENCE_PARAMS(.entities = terms->entities,
                                                    .windows = terms->windows,
                                                    .level_baseline = terms->level_baseline,
                                                    .fault_baseline = terms->fault_baseline,
                                                    .alpha = terms->alpha, .rules = terms->rules,
                                                    .rule_count = terms->rule_count);
}

gpu_status contract_check(const contract *terms)
{
    gpu_evidence_params params = contract_params(terms);
    return check(&params);
}

gpu_status contract_create(const gpu_evidence_params *params, contract **out)
{
    gpu_evidence_params wanted;
    GPU_TRY(READ_SIZED(gpu_evidence_params, &wanted, params));
    if (!wanted.rules && wanted.rule_count)
        return gpu_fail(GPU_ERR_INVALID, "evidence: rule_count is %zu, and rules is NULL",
                        wanted.rule_count);
    if (!wanted.rules) {
        wanted.rules = default_rules;
        wanted.rule_count = COUNT_OF(default_rules);
    }
    wanted.alpha = wanted.alpha ? wanted.alpha : DEFAULT_ALPHA;
    if (check(&wanted) != GPU_OK)
        return gpu_fail(GPU_ERR_INVALID, "evidence: %s", gpu_last_error());

    const contract head = {CONTRACT_VERSION,           (uint32_t)wanted.entities,
                           (uint32_t)wanted.windows,   wanted.level_baseline,
                           wanted.fault_baseline,      wanted.alpha,
                           (uint32_t)wanted.rule_count};
    *out = malloc(stage_size(&head, STAGE_CONTRACT, 0));
    if (!*out)
        return fail_host_memory();
    **out = head;
    memcpy((*out)->rules, wanted.rules, wanted.rule_count * sizeof *wanted.rules);
    return GPU_OK;
}

contract *contract_copy(const contract *terms)
{
    size_t size = stage_size(terms, STAGE_CONTRACT, 0);
    contract *copy = malloc(size);
    return copy ? memcpy(copy, terms, size) : NULL;
}
