#include "vulkan/vkfft/standin.h"

#include <stdlib.h>
#include <string.h>

typedef struct standin_set {
    standin_buffer *bindings[MAX_BINDINGS];
} standin_set;

typedef struct block {
    struct block *next, **link;
    max_align_t memory[];
} block;

/* Most of the calls carry no handle that could lead here. */
static _Thread_local standin *current;

void standin_begin(standin *state, gpu_device *device)
{
    *state = (standin){.device = device};
    current = state;
}

void standin_end(standin *state)
{
    for (block *next; state->blocks; state->blocks = next) {
        next = state->blocks->next;
        free(state->blocks);
    }
    object_list_free(&state->kernels);
    bytes_free(&state->dispatches);
    current = NULL;
}

static void note(gpu_status status)
{
    if (current->status == GPU_OK)
        current->status = status;
}

/* VkFFT is never told of a failure: it uses NULL, and frees memory twice as it cleans up. */
static VkResult succeed_or_escape(void)
{
    if (current->status != GPU_OK)
        longjmp(current->escape, 1);
    return VK_SUCCESS;
}

static void *standin_allocate(size_t count, size_t size)
{
    uint64_t total = count;
    block *made = multiply_within_int64(&total, size) ? calloc(1, sizeof *made + total) : NULL;
    if (!made) {
        note(fail_host_memory());
        return NULL;
    }
    made->next = current->blocks;
    made->link = &current->blocks;
    if (made->next)
        made->next->link = &made->next;
    current->blocks = made;
    return made->memory;
}

void *standin_allocate_or_escape(size_t count, size_t size)
{
    void *memory = standin_allocate(count, size);
    succeed_or_escape();
    return memory;
}

void standin_free(void *memory)
{
    if (!memory)
        return;
    block *freed = (block *)((char *)memory - offsetof(block, memory));
    *freed->link = freed->next;
    if (freed->next)
        freed->next->link = freed->link;
    free(freed);
}

void standin_describe_device(VkPhysicalDeviceProperties *properties)
{
    const gpu_device_info *info = &current->device->info;
    *properties = ((const vk_device *)current->device->impl)->adapter.properties;
    VkPhysicalDeviceLimits *limits = &properties->limits;
    limits->maxComputeSharedMemorySize = info->max_shared_bytes;
    limits->maxComputeWorkGroupInvocations = info->max_group_threads;
    memcpy(limits->maxComputeWorkGroupSize, info->max_group_size, sizeof info->max_group_size);
    memcpy(limits->maxComputeWorkGroupCount, (uint32_t[])PLANNED_GRID,
           sizeof info->max_group_count);
}

void standin_describe_memory(VkPhysicalDeviceMemoryProperties *memory)
{
    memory->memoryTypeCount = 1;
    memory->memoryTypes[0].propertyFlags = UINT32_MAX;
}

VkResult standin_create_buffer(const VkBufferCreateInfo *info, VkBuffer *buffer)
{
    standin_buffer *made = standin_allocate(1, sizeof *made);
    if (made)
        made->size = info->size;
    *buffer = (VkBuffer)made;
    return succeed_or_escape();
}

static char *contents_of(standin_buffer *buffer)
{
    if (!buffer->contents)
        buffer->contents = standin_allocate(1, buffer->size);
    return buffer->contents;
}

/* A staging copy of a large table is not kept to the end. */
void standin_destroy_buffer(VkBuffer buffer)
{
    standin_buffer *dropped = (standin_buffer *)buffer;
    if (dropped) {
        standin_free(dropped->contents);
        dropped->contents = NULL;
    }
}

VkResult standin_map(VkDeviceMemory memory, void **data)
{
    *data = contents_of((standin_buffer *)memory);
    return succeed_or_escape();
}

/* A copy is alone in its command buffer, so it can be done at once. */
void standin_copy(VkBuffer source, VkBuffer target, const VkBufferCopy *region)
{
    const char *from = contents_of((standin_buffer *)source);
    char *to = contents_of((standin_buffer *)target);
    if (from && to)
        memcpy(to + region->dstOffset, from + region->srcOffset, region->size);
}

void *standin_open_shader(const glslang_input_t *input)
{
    current->source = input->code;
    return NULL;
}

uint32_t *standin_code(void)
{
    return (uint32_t *)&current->source;
}

size_t standin_code_words(void)
{
    return sizeof current->source / sizeof(uint32_t);
}

/* The "code" is the address of the source, which VkFFT has yet to free. */
VkResult standin_create_module(const VkShaderModuleCreateInfo *info, VkShaderModule *module)
{
    const char *source;
    memcpy(&source, info->pCode, sizeof source);
    size_t size = strlen(source) + 1;
    standin_shader *shader = standin_allocate(1, sizeof *shader + size);
    if (shader)
        memcpy(shader->source, source, size);
    *module = (VkShaderModule)shader;
    return succeed_or_escape();
}

VkResult standin_create_set(VkDescriptorSet *set)
{
    *set = standin_allocate(1, sizeof(standin_set));
    return succeed_or_escape();
}

static void refuse(const char *what)
{
    note(gpu_fail(GPU_ERR_UNSUPPORTED, "VkFFT's plan has %s", what));
}

void standin_write_set(const VkWriteDescriptorSet *write)
{
    if (write->dstBinding >= MAX_BINDINGS || write->dstArrayElement || write->pBufferInfo->offset)
        refuse("bindings of an unknown form");
    else
        ((standin_set *)write->dstSet)->bindings[write->dstBinding] =
            (standin_buffer *)write->pBufferInfo->buffer;
}

void standin_bind_pipeline(VkPipeline pipeline)
{
    current->next.shader = (standin_shader *)pipeline;
}

void standin_bind_set(VkDescriptorSet set)
{
    memcpy(current->next.bindings, ((standin_set *)set)->bindings, sizeof(standin_set));
}

void standin_push(void)
{
    refuse("a grid of its own splitting");
}

void standin_dispatch_groups(uint32_t x, uint32_t y, uint32_t z)
{
    current->next.pass = (program_pass){.groups = {x, y, z}};
    bytes_add(&current->dispatches, &current->next, sizeof current->next);
    note(bytes_check(&current->dispatches));
}

static gpu_status compile_once(standin_shader *shader)
{
    if (shader->kernel)
        return GPU_OK;
    gpu_kernel **slot = object_list_add(&current->kernels);
    if (!slot)
        return fail_host_memory();
    GPU_TRY(vkfft_compile_shader(current->device, shader->source, slot));
    shader->kernel = *slot;
    return GPU_OK;
}

/* Uploads a dispatch's buffers into `uploaded`, runs it, and brings back the one that it wrote. */
static gpu_status run_on_device(const standin_dispatch *dispatch, gpu_buffer **uploaded)
{
    gpu_stream *stream = current->device->setup_stream;
    GPU_TRY(compile_once(dispatch->shader));
    gpu_location bindings[MAX_BINDINGS] = {0};
    for (int i = 0; i < MAX_BINDINGS; i++) {
        standin_buffer *buffer = dispatch->bindings[i];
        for (int earlier = 0; earlier < i; earlier++)
            if (dispatch->bindings[earlier] == buffer)
                bindings[i] = bindings[earlier];
        if (!buffer || bindings[i].buffer)
            continue;
        if (!contents_of(buffer))
            return current->status;
        GPU_TRY(gpu_buffer_alloc(current->device, buffer->size, &uploaded[i]));
        GPU_TRY(gpu_buffer_write(stream, uploaded[i], 0, buffer->contents, buffer->size));
        bindings[i].buffer = uploaded[i];
    }
    GPU_TRY(vkfft_launch(stream, dispatch->shader->kernel, &dispatch->pass, bindings));
    const standin_buffer *written = dispatch->bindings[WRITTEN_BINDING];
    return gpu_buffer_read(stream, bindings[WRITTEN_BINDING].buffer, 0, written->contents,
                           written->size);
}

VkResult standin_submit(void)
{
    const standin_dispatch *dispatches = (const standin_dispatch *)current->dispatches.data;
    size_t count = current->dispatches.size / sizeof *dispatches;
    for (size_t i = 0; i < count && current->status == GPU_OK; i++) {
        gpu_buffer *uploaded[MAX_BINDINGS] = {0};
        note(run_on_device(&dispatches[i], uploaded));
        for (int binding = 0; binding < MAX_BINDINGS; binding++)
            gpu_buffer_destroy(uploaded[binding]);
    }
    current->dispatches.size = 0;
    return succeed_or_escape();
}
