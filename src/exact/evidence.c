#include "exact/evidence.h"

#include <stdlib.h>
#include <string.h>

gpu_status evidence_create(const contract *terms, size_t count, gpu_evidence **out)
{
    gpu_evidence *evidence = calloc(1, sizeof *evidence);
    if (evidence) {
        evidence->terms = contract_copy(terms);
        evidence->count = count;
        evidence->candidates = malloc(MAX(count, 1) * sizeof *evidence->candidates);
        evidence->verdicts = malloc(MAX(count, 1) * sizeof *evidence->verdicts);
    }
    if (!evidence || !evidence->terms || !evidence->candidates || !evidence->verdicts) {
        gpu_evidence_destroy(evidence);
        return fail_host_memory();
    }
    evidence->params = contract_params(evidence->terms);
    *out = evidence;
    return GPU_OK;
}

void gpu_evidence_destroy(gpu_evidence *evidence)
{
    if (!evidence)
        return;
    free(evidence->terms);
    free(evidence->candidates);
    free(evidence->verdicts);
    free(evidence);
}

static uint32_t objections_of(const gpu_evidence_rule *rule, const gpu_evidence_candidate *run,
                              uint64_t entities)
{
    uint32_t length = run->end - run->start, objections = 0;
    if (length < rule->min_length || (rule->max_length && length > rule->max_length))
        objections |= GPU_OBJECTION_LENGTH;
    if (run->trailing < rule->min_trailing)
        objections |= GPU_OBJECTION_TRAILING;
    if (run->mask & GPU_WITNESS_TRANSIENT && run->norm < rule->guard)
        objections |= GPU_OBJECTION_GUARD;
    if (rule->local && entities > 1 && run->own * entities <= run->all)
        objections |= GPU_OBJECTION_NOT_LOCAL;
    return objections;
}

static gpu_evidence_verdict verdict_on(const contract *terms, const gpu_evidence_candidate *run)
{
    gpu_evidence_verdict verdict = {0};
    for (uint32_t i = 0; i < terms->rule_count && !verdict.rule; i++) {
        const gpu_evidence_rule *rule = &terms->rules[i];
        if (rule->need & ~run->mask)
            continue;
        uint32_t objections = objections_of(rule, run, terms->entities);
        verdict.objections |= objections;
        verdict.rule = objections ? 0 : i + 1;
    }
    return verdict;
}

void evidence_judge(gpu_evidence *evidence, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        evidence->verdicts[i] = verdict_on(evidence->terms, &evidence->candidates[i]);
}

void chain_digests(sha256_engine *engine, const seal *digests, uint8_t chain[GPU_DIGEST_BYTES])
{
    memset(chain, 0, GPU_DIGEST_BYTES);
    for (uint32_t number = 1; number <= GPU_EVIDENCE_STAGES; number++) {
        sha256 link;
        sha256_start(&link, engine);
        sha256_add(&link, chain, GPU_DIGEST_BYTES);
        sha256_add(&link, &number, sizeof number);
        sha256_add(&link, digests->stages[number - 1], GPU_DIGEST_BYTES);
        sha256_finish(&link, chain);
    }
}

int first_difference(const seal *one, const seal *other)
{
    for (int i = 0; i < GPU_EVIDENCE_STAGES; i++)
        if (memcmp(one->stages[i], other->stages[i], GPU_DIGEST_BYTES) != 0)
            return i + 1;
    return 0;
}

void evidence_seal(gpu_evidence *evidence, sha256_engine *engine)
{
    seal *digests = &evidence->digests;
    digest_bytes(engine, digests->stages[STAGE_CONTRACT], evidence->terms,
                 stage_size(evidence->terms, STAGE_CONTRACT, 0));
    chain_digests(engine, digests, digests->chain);
}

gpu_status gpu_evidence_get_info(const gpu_evidence *evidence, gpu_evidence_info *info)
{
    REQUIRE(evidence);
    REQUIRE(info);
    gpu_evidence_info ours = {.contract = &evidence->params,
                              .count = evidence->count,
                              .candidates = evidence->candidates,
                              .verdicts = evidence->verdicts};
    memcpy(ours.stage_digests, evidence->digests.stages, sizeof ours.stage_digests);
    memcpy(ours.digest, evidence->digests.chain, sizeof ours.digest);
    return WRITE_SIZED(gpu_evidence_info, info, &ours);
}
