#include "exact/admission.h"

#include "core/os.h"

#include <stdlib.h>
#include <string.h>

#define ROOTS (STAGE_CANDIDATES - STAGE_INPUT + 1)
/* The candidates of one task, whose verdicts fill whole leaves. */
#define SLICE ((size_t)128 * GPU_LEAF_BYTES / sizeof(gpu_evidence_verdict))
/* Below this, starting threads takes longer than the work. */
#define CELLS_WORTH_THREADS (1 << 19)

typedef struct admission {
    const host_report *report;
    gpu_evidence *evidence;
    uint8_t *verdict_leaves;
} admission;

static void take_root(gpu_evidence *evidence, stage_id which, const void *leaves)
{
    gpu_digest_root(evidence->digests.stages[which], leaves,
                    stage_size(evidence->terms, which, evidence->count));
}

static void admit_slice(const admission *work, size_t first)
{
    gpu_evidence *evidence = work->evidence;
    size_t count = MIN(evidence->count - first, SLICE), size = sizeof *evidence->verdicts;
    memcpy(evidence->candidates + first, work->report->candidates + first,
           count * sizeof *evidence->candidates);
    evidence_judge(evidence, first, count);
    hash_leaves(sha256_fastest(), work->verdict_leaves + leaves_size(first * size),
                evidence->verdicts + first, count * size);
}

/* The roots come first, as each is one long task. */
static void run_task(void *context, size_t index)
{
    const admission *work = context;
    if (index < ROOTS)
        take_root(work->evidence, STAGE_INPUT + index, work->report->leaves[STAGE_INPUT + index]);
    else
        admit_slice(work, (index - ROOTS) * SLICE);
}

gpu_status admit_report(const contract *terms, const host_report *report, gpu_evidence **out)
{
    size_t leaves_bytes = leaves_size(stage_size(terms, STAGE_VERDICTS, report->count));
    admission work = {report, .verdict_leaves = malloc(MAX(leaves_bytes, 1))};
    gpu_status status = work.verdict_leaves ? evidence_create(terms, report->count, &work.evidence)
                                            : fail_host_memory();
    if (status == GPU_OK) {
        size_t tasks = ROOTS + ceil_div(report->count, SLICE);
        if (cell_count(terms) >= CELLS_WORTH_THREADS)
            os_run_parallel(run_task, &work, tasks);
        else
            for (size_t index = 0; index < tasks; index++)
                run_task(&work, index);
        take_root(work.evidence, STAGE_VERDICTS, work.verdict_leaves);
        evidence_seal(work.evidence, sha256_fastest());
        *out = work.evidence;
    }
    free(work.verdict_leaves);
    return status;
}
