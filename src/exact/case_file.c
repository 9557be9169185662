/* Writing and reading case files, whose format is in docs/exact.md. */
#include "exact/case_file.h"

#include "core/os.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE "GPUCASE1"
#define SIGNATURE_BYTES (sizeof SIGNATURE - 1)
#define PIECE_BYTES (64 * KIB)
/* The reference runs so many in under a tenth of a second. */
#define QUICK_CELLS (1 << 17)
/* As a stage's number. */
#define CHAIN (GPU_EVIDENCE_STAGES + 1)

static const stage_id stored_stages[] = {STAGE_CONTRACT, STAGE_INPUT, STAGE_CANDIDATES,
                                         STAGE_VERDICTS};

gpu_status gpu_case_save(const char *path, const gpu_evidence *evidence,
                         const gpu_evidence_cell *cells)
{
    REQUIRE(path);
    REQUIRE(evidence);
    REQUIRE(cells);
    const contract *terms = evidence->terms;
    uint8_t digest[GPU_DIGEST_BYTES];
    digest_bytes(sha256_fastest(), digest, cells, stage_size(terms, STAGE_INPUT, 0));
    if (memcmp(digest, evidence->digests.stages[STAGE_INPUT], sizeof digest) != 0)
        return gpu_fail(GPU_ERR_MISMATCH,
                        "case \"%s\" was not written: the cells are not those that were measured",
                        path);

    const void *contents[] = {terms, cells, evidence->candidates, evidence->verdicts};
    uint64_t sizes[COUNT_OF(stored_stages)];
    os_bytes parts[2 * COUNT_OF(stored_stages) + 2] = {{SIGNATURE, SIGNATURE_BYTES}};
    for (size_t i = 0; i < COUNT_OF(stored_stages); i++) {
        sizes[i] = stage_size(terms, stored_stages[i], evidence->count);
        parts[2 * i + 1] = (os_bytes){&sizes[i], sizeof *sizes};
        parts[2 * i + 2] = (os_bytes){contents[i], sizes[i]};
    }
    parts[COUNT_OF(parts) - 1] = (os_bytes){&evidence->digests, sizeof evidence->digests};
    const char *failure = os_file_save(path, parts, COUNT_OF(parts));
    return failure ? gpu_fail(GPU_ERR_IO, "case \"%s\" was not written: %s", path, failure)
                   : GPU_OK;
}

typedef struct reader {
    int file;
    uint64_t size, at;
    uint64_t starts[GPU_EVIDENCE_STAGES], sizes[GPU_EVIDENCE_STAGES];
} reader;

#define NUMBER_AND_NAME(which) (int)(which) + 1, gpu_evidence_stage_name((int)(which) + 1)

static gpu_status read_at(const reader *from, uint64_t offset, void *data, size_t size)
{
    if (size > from->size - offset)
        return gpu_fail(GPU_ERR_INVALID, "it is cut short, at %" PRIu64 " bytes", from->size);
    const char *failure = os_file_read_at(from->file, offset, data, size);
    return failure ? gpu_fail(GPU_ERR_IO, "%s", failure) : GPU_OK;
}

static gpu_status read_next(reader *from, void *data, size_t size)
{
    GPU_TRY(read_at(from, from->at, data, size));
    from->at += size;
    return GPU_OK;
}

static gpu_status read_signature(reader *from)
{
    char signature[] = SIGNATURE;
    GPU_TRY(read_at(from, 0, signature, MIN(from->size, SIGNATURE_BYTES)));
    char version = signature[SIGNATURE_BYTES - 1];
    if (memcmp(signature, SIGNATURE, SIGNATURE_BYTES - 1) != 0 || version < '1' || version > '9')
        return gpu_fail(GPU_ERR_INVALID, "it is not a case file, as it does not start with %s",
                        SIGNATURE);
    if (version != '1')
        return gpu_fail(GPU_ERR_UNSUPPORTED, "it is of version %c, which needs a later Tandem",
                        version);
    return read_next(from, signature, SIGNATURE_BYTES);
}

static gpu_status skip_stage(reader *from, stage_id which)
{
    uint64_t *size = &from->sizes[which];
    GPU_TRY(read_next(from, size, sizeof *size));
    if (*size > from->size - from->at)
        return gpu_fail(GPU_ERR_INVALID,
                        "it is cut short, or a length is wrong: stage %d (%s) is to have %" PRIu64
                        " bytes, and %" PRIu64 " are left",
                        NUMBER_AND_NAME(which), *size, from->size - from->at);
    from->starts[which] = from->at;
    from->at += *size;
    return GPU_OK;
}

/* Reads the contract but for its rules. */
static gpu_status read_head(const reader *from, contract *head)
{
    GPU_TRY(read_at(from, from->starts[STAGE_CONTRACT], head, sizeof *head));
    if (head->version != CONTRACT_VERSION)
        return gpu_fail(GPU_ERR_INVALID, "stage 1 (contract) is of version %" PRIu32 ", not %d",
                        head->version, CONTRACT_VERSION);
    if (contract_check(head) != GPU_OK)
        return gpu_fail(GPU_ERR_INVALID, "in stage 1 (contract), %s", gpu_last_error());
    return GPU_OK;
}

/* Finds every stage, and checks its length by the contract, from a few words of the file. */
static gpu_status read_layout(reader *from, contract *head, seal *digests)
{
    GPU_TRY(read_signature(from));
    for (size_t i = 0; i < COUNT_OF(stored_stages); i++) {
        stage_id which = stored_stages[i];
        GPU_TRY(skip_stage(from, which));
        if (which == STAGE_CONTRACT)
            GPU_TRY(read_head(from, head));
        uint64_t count = from->sizes[STAGE_CANDIDATES] / sizeof(gpu_evidence_candidate);
        if (count > most_candidates(head) || from->sizes[which] != stage_size(head, which, count))
            return gpu_fail(GPU_ERR_INVALID,
                            "stage %d (%s) has a length of %" PRIu64
                            " bytes, which does not fit what comes before it",
                            NUMBER_AND_NAME(which), from->sizes[which]);
    }
    GPU_TRY(read_next(from, digests, sizeof *digests));
    if (from->at < from->size)
        return gpu_fail(GPU_ERR_INVALID,
                        "it is too long: %" PRIu64 " trailing bytes follow its end",
                        from->size - from->at);
    return GPU_OK;
}

static gpu_status digest_stage(const reader *from, stage_id which, uint8_t *digest)
{
    uint8_t piece[PIECE_BYTES];
    digester state;
    digester_start(&state, sha256_fastest(), from->sizes[which]);
    for (uint64_t done = 0; done < from->sizes[which]; done += PIECE_BYTES) {
        size_t size = MIN(from->sizes[which] - done, PIECE_BYTES);
        GPU_TRY(read_at(from, from->starts[which] + done, piece, size));
        digester_add(&state, piece, size);
    }
    digester_finish(&state, digest);
    return GPU_OK;
}

/* The number of the first stored stage that does not have its digest, or CHAIN, or 0. */
static gpu_status find_damage(const reader *from, const seal *stored, int *damaged)
{
    seal made = *stored;
    *damaged = 0;
    for (size_t i = 0; i < COUNT_OF(stored_stages) && !*damaged; i++) {
        GPU_TRY(digest_stage(from, stored_stages[i], made.stages[stored_stages[i]]));
        *damaged = first_difference(stored, &made);
    }
    chain_digests(sha256_fastest(), stored, made.chain);
    if (!*damaged && memcmp(made.chain, stored->chain, GPU_DIGEST_BYTES) != 0)
        *damaged = CHAIN;
    return GPU_OK;
}

static gpu_status read_inputs(const reader *from, const contract *head, gpu_case *stored)
{
    stored->terms = malloc(from->sizes[STAGE_CONTRACT]);
    stored->cells = malloc(from->sizes[STAGE_INPUT]);
    if (!stored->terms || !stored->cells)
        return fail_host_memory();
    /* The head is not read again, as the file may have changed since its lengths were checked. */
    *stored->terms = *head;
    stored->params = contract_params(stored->terms);
    GPU_TRY(read_at(from, from->starts[STAGE_CONTRACT] + sizeof *head, stored->terms->rules,
                    from->sizes[STAGE_CONTRACT] - sizeof *head));
    return read_at(from, from->starts[STAGE_INPUT], stored->cells, from->sizes[STAGE_INPUT]);
}

static gpu_status read_case(reader *from, gpu_case *stored)
{
    contract head;
    int damaged, differing = 0;
    GPU_TRY(read_layout(from, &head, &stored->digests));
    GPU_TRY(find_damage(from, &stored->digests, &damaged));
    if (!damaged)
        return read_inputs(from, &head, stored);
    /* Only a replay can blame a stage that is not stored. */
    if (damaged > STAGE_INPUT + 1 && cell_count(&head) <= QUICK_CELLS &&
        read_inputs(from, &head, stored) == GPU_OK)
        gpu_case_replay(NULL, stored, NULL, &differing);
    damaged = differing ? MIN(differing, damaged) : damaged;
    if (damaged == CHAIN)
        return gpu_fail(GPU_ERR_MISMATCH, "it was altered: its final digest (H8) differs from the "
                                          "chain of its stages' digests");
    return gpu_fail(GPU_ERR_MISMATCH,
                    "it was altered: stage %d (%s) differs from its stored digest", damaged,
                    gpu_evidence_stage_name(damaged));
}

gpu_status gpu_case_open(const char *path, gpu_case **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(path);
    gpu_case *stored = calloc(1, sizeof *stored);
    if (!stored)
        return fail_host_memory();
    reader from = {0};
    const char *failure = os_file_open(path, &from.file, &from.size);
    gpu_status status = failure ? gpu_fail(GPU_ERR_IO, "%s", failure) : read_case(&from, stored);
    os_descriptor_close(&from.file);
    if (status != GPU_OK) {
        gpu_case_close(stored);
        return gpu_fail(status, "case \"%s\": %s", path, gpu_last_error());
    }
    *out = stored;
    return GPU_OK;
}

void gpu_case_close(gpu_case *stored)
{
    if (!stored)
        return;
    free(stored->terms);
    free(stored->cells);
    free(stored);
}

gpu_status gpu_case_get_info(const gpu_case *stored, gpu_case_info *info)
{
    REQUIRE(stored);
    REQUIRE(info);
    gpu_case_info ours = {.contract = &stored->params, .cells = stored->cells};
    return WRITE_SIZED(gpu_case_info, info, &ours);
}
