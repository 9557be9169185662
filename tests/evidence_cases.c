#include "evidence_cases.h"

gpu_evidence_cell *random_cells(const gpu_evidence_params *params)
{
    static const int64_t spreads[] = {0, 1, 3, 3, 1 << 12, 3 << 16, 40 << 16, INT32_MAX};
    size_t count = (size_t)(params->entities * params->windows);
    gpu_evidence_cell *cells = new_memory(count * sizeof *cells);
    for (size_t i = 0; i < count;) {
        int64_t spread = ANY_OF(spreads);
        size_t end = i + 1 + random_below(ONE_IN(8) ? 2000 : 12);
        for (; i < MIN(end, count); i++) {
            cells[i].level = (int32_t)((int64_t)random_below(2 * spread + 2) - spread - 1);
            cells[i].fault_rate = (int32_t)((int64_t)random_below(spread + 1) - spread / 2) / 16;
        }
    }
    return cells;
}

static void destroy_evidence(void *evidence)
{
    gpu_evidence_destroy(evidence);
}

gpu_evidence *own_evidence(gpu_evidence *evidence)
{
    after_test(destroy_evidence, evidence);
    return evidence;
}

gpu_evidence *by_reference(const gpu_evidence_params *params, const gpu_evidence_cell *cells)
{
    gpu_evidence *evidence;
    OK(gpu_evidence_reference(params, cells, &evidence));
    return own_evidence(evidence);
}

gpu_evidence_info info_of_evidence(const gpu_evidence *evidence)
{
    gpu_evidence_info info = GPU_EVIDENCE_INFO();
    OK(gpu_evidence_get_info(evidence, &info));
    return info;
}

void check_same_evidence(const gpu_evidence *got, const gpu_evidence *wanted)
{
    gpu_evidence_info ours = info_of_evidence(got), theirs = info_of_evidence(wanted);
    for (int i = 0; i < GPU_EVIDENCE_STAGES; i++)
        CHECK(memcmp(ours.stage_digests[i], theirs.stage_digests[i], GPU_DIGEST_BYTES) == 0,
              "the digest of the %s stage differs", gpu_evidence_stage_name(i + 1));
    assert_memory_equal(ours.digest, theirs.digest, GPU_DIGEST_BYTES);
    assert_int_equal(ours.count, theirs.count);
    CHECK(memcmp(ours.candidates, theirs.candidates, ours.count * sizeof *ours.candidates) == 0 &&
              memcmp(ours.verdicts, theirs.verdicts, ours.count * sizeof *ours.verdicts) == 0,
          "the records differ, although their digests do not");
}
