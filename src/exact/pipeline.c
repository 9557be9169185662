/* The evidence pipeline's handle: its memory, and the passing of a measurement to the host. */
#include "core/faults.h"
#include "exact/admission.h"
#include "exact/measure.h"

#include <stdlib.h>
#include <string.h>

struct gpu_evidence_pipeline {
    gpu_object object;
    contract *terms;
    gpu_buffer *candidates;
    gpu_buffer *report; /* Pinned: the progress, and then each stage's leaves. */
    measurement places;

    os_mutex lock;          /* Of admission. It is taken after a stream's. */
    gpu_buffer *downloaded; /* Pinned, for as many candidates as there have been. */
};

static void destroy_pipeline(gpu_object *object)
{
    gpu_evidence_pipeline *pipeline = (gpu_evidence_pipeline *)object;
    free(pipeline->terms);
    object_release(pipeline->candidates);
    object_release(pipeline->report);
    object_release(pipeline->downloaded);
    os_mutex_destroy(&pipeline->lock);
}

static gpu_status create_pinned(gpu_device *device, size_t size, gpu_buffer **out)
{
    gpu_buffer_params params = GPU_BUFFER_PARAMS(.size = size, .memory = GPU_MEMORY_PINNED);
    return gpu_buffer_create(device, &params, out);
}

static gpu_status allocate(gpu_evidence_pipeline *pipeline)
{
    gpu_device *device = pipeline->object.device;
    const contract *terms = pipeline->terms;
    measurement *places = &pipeline->places;
    size_t most = most_candidates(terms), size = BUFFER_ALIGNMENT;
    for (stage_id each = STAGE_INPUT; each <= STAGE_CANDIDATES; each++) {
        places->leaves[each].offset = size;
        size += leaves_size(stage_size(terms, each, most));
    }
    GPU_TRY(create_pinned(device, size, &pipeline->report));
    GPU_TRY(
        gpu_buffer_alloc(device, stage_size(terms, STAGE_CANDIDATES, most), &pipeline->candidates));
    for (stage_id each = STAGE_INPUT; each <= STAGE_CANDIDATES; each++)
        places->leaves[each].buffer = pipeline->report;
    places->progress.buffer = pipeline->report;
    places->stages[STAGE_CANDIDATES].buffer = pipeline->candidates;
    *(progress *)pipeline->report->host = (progress){NOT_MEASURED};
    return GPU_OK;
}

static gpu_status compile(gpu_evidence_pipeline *pipeline)
{
    gpu_stream *dry;
    GPU_TRY(gpu_stream_create(pipeline->object.device,
                              &(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true), &dry));
    gpu_status status = gpu_evidence_measure(dry, pipeline, (gpu_location){0});
    gpu_stream_destroy(dry);
    return status;
}

gpu_status gpu_evidence_pipeline_create(gpu_device *device, const gpu_evidence_params *params,
                                        gpu_evidence_pipeline **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(params);
    gpu_evidence_pipeline *pipeline = object_create(device, sizeof *pipeline, destroy_pipeline);
    if (!pipeline)
        return fail_host_memory();
    os_mutex_init(&pipeline->lock);
    gpu_status status = contract_create(params, &pipeline->terms);
    status = status == GPU_OK ? compile(pipeline) : status;
    status = status == GPU_OK ? allocate(pipeline) : status;
    if (status == GPU_OK)
        *out = pipeline;
    else
        object_release(pipeline);
    return status;
}

void gpu_evidence_pipeline_destroy(gpu_evidence_pipeline *pipeline)
{
    object_release(pipeline);
}

gpu_status gpu_evidence_measure(gpu_stream *stream, gpu_evidence_pipeline *pipeline,
                                gpu_location cells)
{
    REQUIRE(stream);
    REQUIRE(pipeline);
    GPU_TRY(check_same_device(stream->object.device, &pipeline->object, "pipeline"));
    const contract *terms = pipeline->terms;
    const gpu_tensor words = {
        cells.buffer, cells.offset, GPU_I32, 1, {2 * (int64_t)cell_count(terms)}, {1}};
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, {"cells", &words, TYPE(GPU_I32)}));
    measurement places = pipeline->places;
    places.stages[STAGE_INPUT] = cells;
    return OP_RUN(&call, measure_stages(&call, terms, places));
}

static gpu_status download(gpu_stream *stream, gpu_evidence_pipeline *pipeline, size_t size)
{
    if (!pipeline->downloaded || pipeline->downloaded->size < size) {
        object_release(pipeline->downloaded);
        /* Pinning is slow, so a count that only wavers should not bring it about again. */
        size_t room = MIN(size + size / 4, pipeline->candidates->size);
        GPU_TRY(create_pinned(pipeline->object.device, room, &pipeline->downloaded));
    }
    GPU_TRY(gpu_buffer_copy(stream, pipeline->downloaded, 0, pipeline->candidates, 0, size));
    return stream_finish(stream);
}

/* Work on another stream is the caller's mistake, but must not give evidence of two measurements.
 */
static gpu_status take_report(gpu_stream *stream, gpu_evidence_pipeline *pipeline,
                              gpu_evidence **out)
{
    const contract *terms = pipeline->terms;
    volatile progress *told = pipeline->report->host;
    told->has_begun = false;
    atomic_thread_fence(memory_order_seq_cst);
    host_report report = {.count = told->count};
    if (report.count == NOT_MEASURED)
        return gpu_fail(GPU_ERR_STATE, "evidence_admit: no measurement has run since the last "
                                       "admission; measure, or launch the graph, on this stream");
    if (report.count > most_candidates(terms))
        return gpu_fail(
            GPU_ERR_DEVICE,
            "evidence_admit: the device counted %zu candidates, and there can be only %u",
            report.count, most_candidates(terms));
    GPU_TRY(download(stream, pipeline, stage_size(terms, STAGE_CANDIDATES, report.count)));
    report.candidates = pipeline->downloaded->host;
    for (stage_id each = STAGE_INPUT; each <= STAGE_CANDIDATES; each++)
        report.leaves[each] = (char *)pipeline->report->host + pipeline->places.leaves[each].offset;
    GPU_TRY(admit_report(terms, &report, out));
    atomic_thread_fence(memory_order_seq_cst);
    if (told->has_begun) {
        gpu_evidence_destroy(*out);
        *out = NULL;
        return gpu_fail(GPU_ERR_STATE, "evidence_admit: another measurement began meanwhile; admit "
                                       "on the stream that measures");
    }
    told->count = NOT_MEASURED;
    return GPU_OK;
}

static gpu_status admit(gpu_stream *stream, gpu_evidence_pipeline *pipeline, gpu_evidence **out)
{
    GPU_TRY(stream_require_live(stream, "an admission"));
    GPU_TRY(stream_finish(stream));
    GPU_TRY(faults_report(stream));
    os_lock(&pipeline->lock);
    gpu_status status = take_report(stream, pipeline, out);
    os_unlock(&pipeline->lock);
    return status;
}

gpu_status gpu_evidence_admit(gpu_stream *stream, gpu_evidence_pipeline *pipeline,
                              gpu_evidence **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(stream);
    REQUIRE(pipeline);
    GPU_TRY(check_same_device(stream->object.device, &pipeline->object, "pipeline"));
    RETURN_LOCKED(stream, admit(stream, pipeline, out));
}
