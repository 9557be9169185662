/* A plan's parameter struct, and its launch. The struct holds only what the kernel reads, so that
 * it nearly always fits Vulkan's push constants. */
#include "ops/engine/plan.h"

#include "core/faults.h"
#include "kernel/kernel.h"

#include <string.h>

/* Filled field by field. The same calls declare the fields when the kernel is new. */
typedef struct param_block {
    const kernel_form *form;
    bytes *fields;
    size_t size;
    gpu_location buffers[MAX_OPERANDS + 2];
    size_t buffer_count;
    _Alignas(8) char data[GPU_MAX_PARAMS_BYTES];
} param_block;

/* A field's name is its owner's, a word, and a number unless that is negative. */
typedef struct field_name {
    const char *owner, *word;
    int number;
} field_name;

#define NAMED(owner, word) ((field_name){owner, word, -1})

static void put(param_block *block, const char *type, field_name name, const void *value,
                size_t size)
{
    block->size = round_up(block->size, size) + size;
    if (block->size <= sizeof block->data)
        memcpy(block->data + block->size - size, value, size);
    if (block->fields) {
        bytes_print(block->fields, "%s %s%s", type, name.owner, name.word);
        bytes_print(block->fields, name.number < 0 ? "; " : "%d; ", name.number);
    }
}

static void put_address(param_block *block, field_name name, gpu_location at)
{
    block->buffers[block->buffer_count++] = at;
    put(block, "gpu_address", name, &(gpu_address){0}, sizeof(gpu_address));
}

static void put_word(param_block *block, field_name name, uint32_t value)
{
    put(block, "uint32_t", name, &value, sizeof value);
}

static void put_index(param_block *block, field_name name, int64_t value)
{
    if (block->form->wide)
        put(block, "int64_t", name, &value, sizeof value);
    else
        put(block, "int32_t", name, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

static void put_scalar(param_block *block, const job_scalar *scalar)
{
    field_name name = NAMED(scalar->name, "_value");
    if (scalar->kind == SCALAR_INDEX)
        put_index(block, name, (int64_t)scalar->bits);
    else if (scalar->kind != SCALAR_REAL)
        put(block, scalar->kind == SCALAR_I64 ? "int64_t" : "uint64_t", name, &scalar->bits,
            sizeof scalar->bits);
    else if (block->form->f64)
        put(block, "double", name, &scalar->real, sizeof scalar->real);
    else
        put(block, "float", name, &(float){(float)scalar->real}, sizeof(float));
}

/* Division by a multiply and a shift (Granlund and Montgomery), for numbers below 2^31. */
static void put_divisor(param_block *block, int axis, int64_t extent)
{
    put_index(block, (field_name){"", "extent", axis}, extent);
    if (block->form->wide)
        return;
    uint64_t divisor = (uint64_t)MAX(extent, 1);
    uint32_t shift = 0;
    while (UINT64_C(1) << shift < divisor)
        shift++;
    put_word(block, (field_name){"", "magic", axis},
             (uint32_t)((((UINT64_C(1) << shift) - divisor) << 32) / divisor + 1));
    put_word(block, (field_name){"", "shift", axis}, shift);
}

static void put_layout(param_block *block, const job_plan *plan, int index)
{
    const operand_form *form = &plan->form.operands[index];
    const job_operand *given = &plan->job->operands[index];
    for (int axis = 0; axis < form->table_rank; axis++) {
        put_index(block, (field_name){form->name, "_size", axis}, given->view->shape[axis]);
        put_index(block, (field_name){form->name, "_step", axis}, given->view->strides[axis]);
    }
    for (int axis = form->access == ACCESS_TOGETHER; axis < plan->form.rank; axis++)
        if (form->moving >> axis & 1)
            put_index(block, (field_name){form->name, "_step", axis},
                      plan->axes[axis].strides[index]);
    if (form->picked_by) {
        put_index(block, NAMED(form->name, "_limit"), view_length(given->view, given->axis));
        put_index(block, NAMED(form->name, "_jump"), given->view->strides[given->axis]);
    }
}

static gpu_status fill_block(op_call *call, const job_plan *plan, bytes *fields, param_block *block)
{
    const kernel_form *form = block->form = &plan->form;
    block->fields = fields;
    block->size = block->buffer_count = 0;
    for (int i = 0; i < form->operand_count; i++) {
        const gpu_tensor *view = plan->job->operands[i].view;
        if (view && !(form->operands[i].role & ROLE_POSITION))
            put_address(
                block, NAMED(form->operands[i].name, "_base"),
                (gpu_location){view->buffer, view->offset + (size_t)plan->skipped[i] *
                                                                gpu_dtype_size(view->dtype)});
    }
    if (form->has_rows)
        put_address(block, NAMED("", "partials"), plan->partials);
    if (form->reports) {
        gpu_location place;
        uint32_t token;
        GPU_TRY(stream_enter(call->stream));
        GPU_TRY(stream_leave(call->stream, faults_place(call->stream, call->name, &place, &token)));
        put_address(block, NAMED("", "fault_note"), place);
        put_word(block, NAMED("", "fault_token"), token);
    }
    for (int i = 0; i < form->scalar_count; i++)
        put_scalar(block, &plan->job->scalars[i]);
    for (size_t i = 0; i < COUNT_OF(plan->counts) && plan->counts[i].name; i++)
        put_index(block, NAMED("", plan->counts[i].name), plan->counts[i].value);
    for (int axis = 0; axis + 1 < form->rank; axis++)
        if (axis + 1 != form->inner_rank)
            put_divisor(block, axis, plan->extents[axis]);
    for (int i = 0; i < form->operand_count; i++)
        put_layout(block, plan, i);
    return GPU_OK;
}

static gpu_status compile(op_call *call, const job_plan *plan, const variant_key *key,
                          const bytes *fields, gpu_kernel **out)
{
    GPU_TRY(bytes_check(fields));
    bytes text = {0};
    gpu_status status = write_job_kernel(plan, &text);
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.name = call->name, .source = text.data, .fields = fields->data,
                          .defines = plan->job->defines, .group_size = {plan->form.threads},
                          .resident_groups = plan->job->resident_groups);
    if (status == GPU_OK)
        status = variant_add(op_device(call), key, &params, BY_LIBRARY, out);
    bytes_free(&text);
    return status;
}

gpu_status plan_launch(op_call *call, const job_plan *plan)
{
    const op_job *job = plan->job;
    const variant_key key = {&plan->form,
                             sizeof plan->form,
                             {job->body ? job->body : "", job->defines ? job->defines : ""}};
    gpu_kernel *kernel = variant_find(op_device(call), &key);
    param_block block;
    bytes fields = {0};
    gpu_status status = fill_block(call, plan, kernel ? NULL : &fields, &block);
    if (status == GPU_OK && !kernel)
        status = compile(call, plan, &key, &fields, &kernel);
    bytes_free(&fields);
    GPU_TRY(status);
    return op_launch_heavy(
        call, kernel,
        &(gpu_launch)GPU_LAUNCH(.groups = {plan->groups[0], plan->groups[1]}, .params = block.data,
                                .params_size = kernel->params.size, .buffers = block.buffers,
                                .buffer_count = block.buffer_count),
        job->group_bytes);
}
