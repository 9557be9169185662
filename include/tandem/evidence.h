/* The evidence pipeline and its case files, which docs/exact.md defines. Every device, and the
 * reference on the host, gives the same bytes. A device measures, and only the host admits.
 *
 * Levels, rates and what follows from them are Q16.16: GPU_EVIDENCE_UNIT stands for 1. The four
 * record types are those of the file, and never grow. */
#ifndef TANDEM_EVIDENCE_H
#define TANDEM_EVIDENCE_H

#include <tandem/exact.h>

#define GPU_EVIDENCE_UNIT 65536
#define GPU_EVIDENCE_STAGES 8
#define GPU_EVIDENCE_MAX_CELLS (1 << 24)
#define GPU_EVIDENCE_MAX_RULES 4096

typedef struct gpu_evidence_pipeline gpu_evidence_pipeline;
typedef struct gpu_evidence gpu_evidence;
typedef struct gpu_case gpu_case;

/* One window of one entity. An entity's windows lie together. */
typedef struct gpu_evidence_cell {
    int32_t level, fault_rate;
} gpu_evidence_cell;

/* The bits of a witness mask. */
typedef enum gpu_witness {
    GPU_WITNESS_SPIKE = 1 << 0,
    GPU_WITNESS_SUSTAINED = 1 << 1,
    GPU_WITNESS_RAMP = 1 << 2,
    GPU_WITNESS_SHOCK = 1 << 3,
    GPU_WITNESS_PLATEAU = 1 << 4,
    GPU_WITNESS_OSCILLATION = 1 << 5,
    GPU_WITNESS_BAND_EXIT = 1 << 6,
    GPU_WITNESS_BURST = 1 << 7,
    GPU_WITNESS_COUPLING = 1 << 8,
    GPU_WITNESS_OUTLIER = 1 << 9,
    GPU_WITNESS_FAULT_SPIKE = 1 << 10,
    GPU_WITNESS_PRECURSOR = 1 << 11,
    GPU_WITNESS_SPREAD = 1 << 12,
    GPU_WITNESS_RECOVERY = 1 << 13,
    GPU_WITNESS_CLEAN = 1 << 14,
    GPU_WITNESS_TRANSIENT = 1 << 15,
} gpu_witness;

/* A run of one entity's windows, from `start` up to but not including `end`. */
typedef struct gpu_evidence_candidate {
    uint32_t entity, start, end;
    uint32_t mask;                /* The witnesses of any of its cells. */
    int32_t norm, drift, slew;    /* The greatest of each; of the slew, the greatest size. */
    uint32_t consensus, trailing; /* The most witnesses in one window, and in five. */
    uint32_t own, all;            /* Those in its windows: of its entity, and of every entity. */
} gpu_evidence_candidate;

/* A rule applies to a candidate that has all the witnesses in `need`. Each other field is the
 * ground of an objection, and 0 raises none. */
typedef struct gpu_evidence_rule {
    uint32_t need;
    uint32_t min_length, max_length;
    uint32_t min_trailing;
    int32_t guard;  /* The least norm of a candidate with a transient. */
    uint32_t local; /* It must have more witnesses than the mean entity. */
} gpu_evidence_rule;

typedef enum gpu_objection {
    GPU_OBJECTION_LENGTH = 1,
    GPU_OBJECTION_TRAILING = 2,
    GPU_OBJECTION_GUARD = 4,
    GPU_OBJECTION_NOT_LOCAL = 8,
} gpu_objection;

typedef struct gpu_evidence_verdict {
    uint32_t rule;       /* The first that applied with no objection, from 1; 0 if none did. */
    uint32_t objections; /* Those of the rules before it. */
} gpu_evidence_verdict;

/* The contract: all that a result depends on, besides the cells. */
typedef struct gpu_evidence_params {
    size_t struct_size;        /* Set by GPU_EVIDENCE_PARAMS(). */
    int64_t entities, windows; /* Required. Their product is at most GPU_EVIDENCE_MAX_CELLS. */
    int32_t level_baseline, fault_baseline;
    /* How fast the drift follows the norm, up to GPU_EVIDENCE_UNIT; by default 1/8. */
    int32_t alpha;
    const gpu_evidence_rule *rules; /* NULL for the eight default ones. */
    size_t rule_count;
} gpu_evidence_params;
#define GPU_EVIDENCE_PARAMS(...) GPU_SIZED(gpu_evidence_params, __VA_ARGS__)

/* Compiles the kernels for a contract. The pipeline has device memory for the most candidates, one
 * in two windows, and pins as much of the host's as it has needed. A measurement also takes up to
 * 50 bytes of scratch a cell.
 *
 * It holds one measurement at a time. So keep its calls on one stream, or order them by events, as
 * for a buffer that they all write. */
GPU_API gpu_status gpu_evidence_pipeline_create(gpu_device *device,
                                                const gpu_evidence_params *params,
                                                gpu_evidence_pipeline **out);

GPU_API void gpu_evidence_pipeline_destroy(gpu_evidence_pipeline *pipeline);

/* Queues stages 3 to 7, and the hashing of their leaves and the cells'. It never waits, so it can
 * be recorded. The cells are in device or pinned memory, at a multiple of 4 bytes. */
GPU_API gpu_status gpu_evidence_measure(gpu_stream *stream, gpu_evidence_pipeline *pipeline,
                                        gpu_location cells);

/* Waits for the stream that measured, or that launched the graph which did, and then judges the
 * candidates on the host. The result is host memory; release it with gpu_evidence_destroy().
 *
 * Errors: GPU_ERR_STATE while recording, if no measurement has run since the last admission, or if
 * one is at work on another stream. */
GPU_API gpu_status gpu_evidence_admit(gpu_stream *stream, gpu_evidence_pipeline *pipeline,
                                      gpu_evidence **out);

/* Both steps in plain C, on this thread. */
GPU_API gpu_status gpu_evidence_reference(const gpu_evidence_params *params,
                                          const gpu_evidence_cell *cells, gpu_evidence **out);

GPU_API void gpu_evidence_destroy(gpu_evidence *evidence);

/* The pointers last as long as the evidence. */
typedef struct gpu_evidence_info {
    size_t struct_size;                  /* Set by GPU_EVIDENCE_INFO(). */
    const gpu_evidence_params *contract; /* With its defaults filled in. */
    size_t count;                        /* Of the candidates, and of their verdicts. */
    const gpu_evidence_candidate *candidates;
    const gpu_evidence_verdict *verdicts;
    uint8_t stage_digests[GPU_EVIDENCE_STAGES][GPU_DIGEST_BYTES]; /* Stage 1 comes first. */
    uint8_t digest[GPU_DIGEST_BYTES];                             /* The end of their chain. */
} gpu_evidence_info;
#define GPU_EVIDENCE_INFO() GPU_SIZED(gpu_evidence_info, )

GPU_API gpu_status gpu_evidence_get_info(const gpu_evidence *evidence, gpu_evidence_info *info);

/* Such as "witness", for a stage from 1 to 8; "unknown" for any other. */
GPU_API const char *gpu_evidence_stage_name(int stage);

/* Writes a case file. A file at `path` is replaced only by a whole one.
 *
 * Errors: GPU_ERR_MISMATCH unless the cells are those that were measured; GPU_ERR_IO. */
GPU_API gpu_status gpu_case_save(const char *path, const gpu_evidence *evidence,
                                 const gpu_evidence_cell *cells);

/* Reads a case's contract, cells and digests. It checks the whole file first, in constant memory.
 * The stored verdicts are not handed out: a replay makes them anew.
 *
 * Errors: GPU_ERR_IO; GPU_ERR_INVALID for a file that is no case, or is cut or too long;
 * GPU_ERR_UNSUPPORTED for a later version; GPU_ERR_MISMATCH for one that was altered. */
GPU_API gpu_status gpu_case_open(const char *path, gpu_case **out);

GPU_API void gpu_case_close(gpu_case *stored);

/* The pointers last until the case is closed. */
typedef struct gpu_case_info {
    size_t struct_size; /* Set by GPU_CASE_INFO(). */
    const gpu_evidence_params *contract;
    const gpu_evidence_cell *cells;
} gpu_case_info;
#define GPU_CASE_INFO() GPU_SIZED(gpu_case_info, )

GPU_API gpu_status gpu_case_get_info(const gpu_case *stored, gpu_case_info *info);

/* Runs the case again and waits, or runs the reference if `stream` is NULL. The evidence is given
 * only if it is the one stored. `out` and `stage` may be NULL.
 *
 * Errors: GPU_ERR_MISMATCH, with the first stage that differs in the message and in `*stage`, which
 * is otherwise 0. */
GPU_API gpu_status gpu_case_replay(gpu_stream *stream, const gpu_case *stored, gpu_evidence **out,
                                   int *stage);

#endif
