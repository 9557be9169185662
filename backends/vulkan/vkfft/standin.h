/* A stand-in for Vulkan and glslang, against which VkFFT plans.
 *
 * Buffers are host memory, a "compiled" shader stays source text, and a command buffer is a list of
 * dispatches. The few that VkFFT submits while planning, to transform its own tables, run on the
 * real device. This header redirects the calls, so it must come before vkFFT.h. */
#ifndef TANDEM_VKFFT_STANDIN_H
#define TANDEM_VKFFT_STANDIN_H

#include "vulkan/state.h"
#include "vulkan/vkfft/program.h"

#include <glslang/Include/glslang_c_interface.h>

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct standin_buffer {
    size_t size;
    char *contents; /* NULL until it is first written: a workspace never is. */
    uint32_t use;   /* A buffer_use, once the program has one for it. */
} standin_buffer;

typedef struct standin_shader {
    gpu_kernel *kernel; /* Once it has run. */
    uint32_t number;    /* Its place in the program plus 1, once it has one. */
    char source[];
} standin_shader;

typedef struct standin_dispatch {
    standin_shader *shader;
    standin_buffer *bindings[MAX_BINDINGS];
    program_pass pass; /* Only its groups. */
} standin_dispatch;

/* All of the state. It lives as long as one planning, on the thread that does it. */
typedef struct standin {
    gpu_device *device;
    gpu_status status;     /* The first failure. */
    struct block *blocks;  /* All host memory that is in use. */
    bytes kernels;         /* Of gpu_kernel *. */
    const char *source;    /* Being "compiled". */
    standin_dispatch next; /* What is bound. */
    bytes dispatches;      /* Of standin_dispatch: the open command buffer. */
    jmp_buf escape;        /* Out of VkFFT, with `status` set. */
} standin;

void standin_begin(standin *state, gpu_device *device);
void standin_end(standin *state);

/* VkFFT leaks while it generates code, so its memory is listed, and freed by standin_end(). That
 * also lets a failure leave it by `escape`. */
void *standin_allocate_or_escape(size_t count, size_t size);
void standin_free(void *memory);

void standin_describe_device(VkPhysicalDeviceProperties *properties);
void standin_describe_memory(VkPhysicalDeviceMemoryProperties *memory);
VkResult standin_create_buffer(const VkBufferCreateInfo *info, VkBuffer *buffer);
void standin_destroy_buffer(VkBuffer buffer);
VkResult standin_map(VkDeviceMemory memory, void **data);
void standin_copy(VkBuffer source, VkBuffer target, const VkBufferCopy *region);
void *standin_open_shader(const glslang_input_t *input);
uint32_t *standin_code(void);
size_t standin_code_words(void);
VkResult standin_create_module(const VkShaderModuleCreateInfo *info, VkShaderModule *module);
VkResult standin_create_set(VkDescriptorSet *set);
void standin_write_set(const VkWriteDescriptorSet *write);
void standin_bind_pipeline(VkPipeline pipeline);
void standin_bind_set(VkDescriptorSet set);
void standin_push(void);
void standin_dispatch_groups(uint32_t x, uint32_t y, uint32_t z);
VkResult standin_submit(void);

/* Evaluates its arguments, so that none counts as unused. */
static inline VkResult standin_ignore(int first, ...)
{
    (void)first;
    return VK_SUCCESS;
}
#define STANDIN_IGNORE(...) standin_ignore(0, __VA_ARGS__)

#define vkGetPhysicalDeviceProperties(device, out) standin_describe_device(out)
#define vkGetPhysicalDeviceMemoryProperties(device, out) standin_describe_memory(out)
#define vkCreateBuffer(device, info, allocator, out) standin_create_buffer(info, out)
#define vkDestroyBuffer(device, buffer, allocator) standin_destroy_buffer(buffer)
#define vkGetBufferMemoryRequirements(device, buffer, out) ((out)->memoryTypeBits = 1)
/* Memory is its buffer under another name, which it learns on being bound. */
#define vkBindBufferMemory(device, buffer, memory, offset)                                         \
    ((memory) = (VkDeviceMemory)(buffer), VK_SUCCESS)
#define vkMapMemory(device, memory, offset, size, flags, out) standin_map(memory, out)
#define vkCmdCopyBuffer(commands, source, target, count, region)                                   \
    standin_copy(source, target, region)
#define vkCreateShaderModule(device, info, allocator, out) standin_create_module(info, out)
#define vkCreateComputePipelines(device, cache, count, info, allocator, out)                       \
    (*(out) = (VkPipeline)(info)->stage.module, VK_SUCCESS)
#define vkAllocateDescriptorSets(device, info, out) standin_create_set(out)
#define vkUpdateDescriptorSets(device, count, write, copy_count, copies) standin_write_set(write)
#define vkCmdBindPipeline(commands, point, pipeline) standin_bind_pipeline(pipeline)
#define vkCmdBindDescriptorSets(commands, point, layout, first, count, sets, ...)                  \
    standin_bind_set(*(sets))
#define vkCmdPushConstants(...) standin_push()
#define vkCmdDispatch(commands, x, y, z) standin_dispatch_groups(x, y, z)
#define vkQueueSubmit(...) standin_submit()

#define vkAllocateCommandBuffers STANDIN_IGNORE
#define vkAllocateMemory STANDIN_IGNORE
#define vkBeginCommandBuffer STANDIN_IGNORE
#define vkCmdPipelineBarrier STANDIN_IGNORE
#define vkCreateDescriptorPool STANDIN_IGNORE
#define vkCreateDescriptorSetLayout STANDIN_IGNORE
#define vkCreatePipelineLayout STANDIN_IGNORE
#define vkDestroyDescriptorPool STANDIN_IGNORE
#define vkDestroyDescriptorSetLayout STANDIN_IGNORE
#define vkDestroyPipeline STANDIN_IGNORE
#define vkDestroyPipelineLayout STANDIN_IGNORE
#define vkDestroyShaderModule STANDIN_IGNORE
#define vkEndCommandBuffer STANDIN_IGNORE
#define vkFreeCommandBuffers STANDIN_IGNORE
#define vkFreeMemory STANDIN_IGNORE
#define vkResetFences STANDIN_IGNORE
#define vkUnmapMemory STANDIN_IGNORE
#define vkWaitForFences STANDIN_IGNORE

#define glslang_shader_create standin_open_shader
#define glslang_program_SPIRV_get_ptr(program) standin_code()
#define glslang_program_SPIRV_get_size(program) standin_code_words()
#define glslang_initialize_process() 1
#define glslang_finalize_process() (void)0
#define glslang_shader_preprocess(...) 1
#define glslang_shader_parse(...) 1
#define glslang_program_link(...) 1
#define glslang_program_create() NULL
#define glslang_shader_get_info_log(shader) ""
#define glslang_program_get_info_log(program) ""
#define glslang_program_SPIRV_get_messages(program) NULL
#define glslang_program_add_shader STANDIN_IGNORE
#define glslang_program_SPIRV_generate STANDIN_IGNORE
#define glslang_program_delete STANDIN_IGNORE
#define glslang_shader_delete STANDIN_IGNORE

#undef printf
#define printf STANDIN_IGNORE

#endif
