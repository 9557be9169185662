/* Running a stored case again, and comparing. */
#include "core/stream.h"
#include "exact/case_file.h"

static gpu_status run_steps(gpu_stream *stream, const gpu_case *stored,
                            gpu_evidence_pipeline **pipeline, gpu_buffer **cells,
                            gpu_evidence **out)
{
    gpu_device *device = stream->object.device;
    size_t size = stage_size(stored->terms, STAGE_INPUT, 0);
    GPU_TRY(stream_require_live(stream, "a replay"));
    GPU_TRY(gpu_evidence_pipeline_create(device, &stored->params, pipeline));
    GPU_TRY(gpu_buffer_alloc(device, size, cells));
    GPU_TRY(gpu_buffer_write(stream, *cells, 0, stored->cells, size));
    GPU_TRY(gpu_evidence_measure(stream, *pipeline, (gpu_location){*cells}));
    return gpu_evidence_admit(stream, *pipeline, out);
}

static gpu_status run_on_device(gpu_stream *stream, const gpu_case *stored, gpu_evidence **out)
{
    gpu_evidence_pipeline *pipeline = NULL;
    gpu_buffer *cells = NULL;
    gpu_status status = run_steps(stream, stored, &pipeline, &cells, out);
    gpu_evidence_pipeline_destroy(pipeline);
    gpu_buffer_destroy(cells);
    return status;
}

gpu_status gpu_case_replay(gpu_stream *stream, const gpu_case *stored, gpu_evidence **out,
                           int *stage)
{
    int unwanted;
    stage = stage ? stage : &unwanted;
    *stage = 0;
    if (out)
        *out = NULL;
    REQUIRE(stored);
    gpu_evidence *evidence;
    GPU_TRY(stream ? run_on_device(stream, stored, &evidence)
                   : gpu_evidence_reference(&stored->params, stored->cells, &evidence));
    /* Both chains are sound, so they are the same if the stages are. */
    *stage = first_difference(&stored->digests, &evidence->digests);
    if (!*stage && out)
        *out = evidence;
    else
        gpu_evidence_destroy(evidence);
    return *stage
               ? gpu_fail(GPU_ERR_MISMATCH, "stage %d (%s) is the first that differs from the case",
                          *stage, gpu_evidence_stage_name(*stage))
               : GPU_OK;
}
