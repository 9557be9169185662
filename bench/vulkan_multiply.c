/* The kernel that a VkFFT user puts between the transforms of a convolution. */
#include "vulkan_side.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>

#include <stdlib.h>

#define THREADS 256
/* Some devices take no more than 65,535 groups along an axis. */
#define GROUPS_IN_A_ROW 32768

struct multiplier {
    multiply_sizes sizes;
    bound_buffer spectrum;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipeline;
};

/* clang-format off */
static const char source[] =
    "#version 450\n"
    "layout(local_size_x = " GPU_TEXT(THREADS) ") in;\n"
    "layout(binding = 0) restrict buffer Data { vec4 data[]; };\n"
    "layout(binding = 1) restrict readonly buffer Spectrum { vec4 spectrum[]; };\n"
    "layout(push_constant) uniform Sizes { uint count, period; float scale; };\n"
    "void main() {\n"
    "    uint i = gl_WorkGroupID.y * gl_NumWorkGroups.x * gl_WorkGroupSize.x +\n"
    "             gl_GlobalInvocationID.x;\n"
    "    if (i >= count)\n"
    "        return;\n"
    "    vec4 x = data[i], h = spectrum[i % period];\n"
    "    data[i] = scale * (x.xxzz * h + x.yyww * vec4(-h.y, h.x, -h.w, h.z));\n"
    "}\n";
/* clang-format on */

static VkShaderModule compile(VkDevice device)
{
    const glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_COMPUTE,
        .client = GLSLANG_CLIENT_VULKAN,
        .client_version = GLSLANG_TARGET_VULKAN_1_1,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = GLSLANG_TARGET_SPV_1_3,
        .code = source,
        .default_version = 450,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT,
        .resource = glslang_default_resource(),
    };
    glslang_shader_t *shader = glslang_shader_create(&input);
    glslang_program_t *program = glslang_program_create();
    if (!glslang_shader_preprocess(shader, &input) || !glslang_shader_parse(shader, &input))
        fail("direct VkFFT: %s", glslang_shader_get_info_log(shader));
    glslang_program_add_shader(program, shader);
    if (!glslang_program_link(program, input.messages))
        fail("direct VkFFT: %s", glslang_program_get_info_log(program));
    glslang_program_SPIRV_generate(program, input.stage);
    VkShaderModuleCreateInfo info = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0,
                                     glslang_program_SPIRV_get_size(program) * sizeof(uint32_t),
                                     glslang_program_SPIRV_get_ptr(program)};
    VkShaderModule module;
    CALL(vkCreateShaderModule(device, &info, NULL, &module));
    glslang_program_delete(program);
    glslang_shader_delete(shader);
    return module;
}

static void bind_buffers(multiplier *self, const vulkan_side *side)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    const VkDescriptorSetLayoutBinding bindings[] = {{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT},
                                                     {1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT}};
    VkDescriptorSetLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                              .bindingCount = 2, .pBindings = bindings};
    CALL(vkCreateDescriptorSetLayout(side->device, &layout, NULL, &self->set_layout));
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &(VkDescriptorPoolSize){type, 2}};
    CALL(vkCreateDescriptorPool(side->device, &pool, NULL, &self->pool));
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL,
                                       self->pool, 1, &self->set_layout};
    CALL(vkAllocateDescriptorSets(side->device, &set, &self->set));
    const VkDescriptorBufferInfo buffers[] = {{side->work.handle, 0, VK_WHOLE_SIZE},
                                              {self->spectrum.handle, 0, VK_WHOLE_SIZE}};
    for (uint32_t i = 0; i < COUNT_OF(buffers); i++) {
        VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = self->set,
                                      .dstBinding = i,
                                      .descriptorCount = 1,
                                      .descriptorType = type,
                                      .pBufferInfo = &buffers[i]};
        vkUpdateDescriptorSets(side->device, 1, &write, 0, NULL);
    }
}

multiplier *multiplier_create(const vulkan_side *side, const workload *work)
{
    multiplier *self = must_allocate(sizeof *self);
    self->sizes = multiply_sizes_of(work->filter, &work->signal);
    self->spectrum = vulkan_side_upload(side, work->filter->spectrum, work->filter->spectrum_bytes);
    bind_buffers(self, side);
    VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof self->sizes};
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &self->set_layout, 1, &pushed};
    CALL(vkCreatePipelineLayout(side->device, &layout, NULL, &self->layout));
    VkComputePipelineCreateInfo pipeline = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, NULL, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, compile(side->device), "main"},
        .layout = self->layout};
    CALL(vkCreateComputePipelines(side->device, VK_NULL_HANDLE, 1, &pipeline, NULL,
                                  &self->pipeline));
    vkDestroyShaderModule(side->device, pipeline.stage.module, NULL);
    return self;
}

void multiplier_destroy(const vulkan_side *side, multiplier *self)
{
    vkDestroyPipeline(side->device, self->pipeline, NULL);
    vkDestroyPipelineLayout(side->device, self->layout, NULL);
    vkDestroyDescriptorPool(side->device, self->pool, NULL);
    vkDestroyDescriptorSetLayout(side->device, self->set_layout, NULL);
    vulkan_side_free(side, self->spectrum);
    free(self);
}

/* VkFFT follows each of its dispatches with a barrier, and so does this. */
void multiplier_record(const multiplier *self, VkCommandBuffer commands)
{
    const VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                     VK_ACCESS_SHADER_WRITE_BIT,
                                     VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    uint32_t groups = (uint32_t)ceil_div(self->sizes.count, THREADS);
    uint32_t rows = (uint32_t)ceil_div(groups, GROUPS_IN_A_ROW);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, self->pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, self->layout, 0, 1,
                            &self->set, 0, NULL);
    vkCmdPushConstants(commands, self->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof self->sizes,
                       &self->sizes);
    vkCmdDispatch(commands, (uint32_t)ceil_div(groups, rows), rows, 1);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                         VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
}
