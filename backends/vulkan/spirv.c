#include "vulkan/spirv.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC 0x07230203u
#define NEWEST_VERSION 0x00010500u
#define HEADER_WORDS 5
#define VERSION_WORD 1
#define ID_BOUND_WORD 3
#define MAX_ID_BOUND 4194304u

enum {
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_TYPE_VOID = 19,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_MATRIX = 24,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FORWARD_POINTER = 39,
    OP_CONSTANT = 43,
    OP_CONSTANT_COMPOSITE = 44,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_COMPOSITE = 51,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    OP_FCONVERT = 115,
    OP_FNEGATE = 127,
    OP_FADD = 129,
    OP_FSUB = 131,
    OP_FMUL = 133,
    OP_FDIV = 136,
    OP_VECTOR_TIMES_SCALAR = 142,
};

enum {
    MODEL_COMPUTE = 5,
    MODE_LOCAL_SIZE = 17,
    MODE_PRESERVE_SUBNORMALS = 4459,
    MODE_PRESERVE_SPECIALS = 4461,
    MODE_ROUND_TO_EVEN = 4462,
    STORAGE_WORKGROUP = 4,
    STORAGE_PUSH_CONSTANT = 9,
    DECORATION_BUILT_IN = 11,
    DECORATION_DESCRIPTOR_SET = 34,
    DECORATION_OFFSET = 35,
    DECORATION_NO_CONTRACTION = 42,
    BUILT_IN_WORKGROUP_SIZE = 25,
    ENCODING_BFLOAT16 = 0,
};

typedef struct instruction {
    const uint32_t *words;
    uint32_t length; /* 0 past the last, or where the framing is broken. */
    uint32_t opcode;
} instruction;

static instruction instruction_at(const bytes *module, const uint32_t *words)
{
    size_t left = (size_t)((const uint32_t *)(module->data + module->size) - words);
    uint32_t first = left ? *words : 0;
    return (instruction){words, first >> 16 <= left ? first >> 16 : 0, first & 0xffff};
}

#define FOR_EACH_INSTRUCTION(at, module)                                                           \
    for (instruction at = instruction_at(module, (const uint32_t *)(module)->data + HEADER_WORDS); \
         (at).length; (at) = instruction_at(module, (at).words + (at).length))

static uint32_t word(instruction at, uint32_t index)
{
    return index < at.length ? at.words[index] : 0;
}

typedef struct id_facts {
    uint64_t size;        /* Of a type, without padding; of a constant, its value. */
    uint32_t pointee;     /* Of a pointer type. */
    uint32_t last_member; /* Of a struct with offsets, the member with the highest... */
    uint32_t last_offset; /* ...and that offset. */
} id_facts;

typedef struct survey {
    spirv_facts *facts;
    id_facts *ids;
    uint32_t bound;
    uint32_t entry;
    uint32_t size_constant; /* Overrides the execution mode. */
} survey;

/* An id out of bounds gives the entry of 0, which is no id. */
static id_facts *id_at(const survey *state, instruction at, uint32_t index)
{
    return &state->ids[word(at, index) < state->bound ? word(at, index) : 0];
}

static uint64_t product(uint64_t a, uint64_t b)
{
    return MIN(a, UINT32_MAX) * MIN(b, INT32_MAX);
}

static void measure_struct(const survey *state, instruction at)
{
    id_facts *type = id_at(state, at, 1);
    uint64_t size = 0;
    for (uint32_t member = 2; member < at.length; member++)
        size += MIN(id_at(state, at, member)->size, UINT32_MAX);
    type->size = MAX(size, type->last_offset + id_at(state, at, 2 + type->last_member)->size);
}

static void note_definition(survey *state, instruction at)
{
    id_facts *type = id_at(state, at, 1);
    switch (at.opcode) {
    case OP_TYPE_BOOL:
        type->size = sizeof(uint32_t);
        break;
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        type->size = word(at, 2) / 8;
        break;
    case OP_TYPE_VECTOR:
    case OP_TYPE_MATRIX:
        type->size = product(id_at(state, at, 2)->size, word(at, 3));
        break;
    case OP_TYPE_ARRAY:
        type->size = product(id_at(state, at, 2)->size, id_at(state, at, 3)->size);
        break;
    case OP_TYPE_STRUCT:
        measure_struct(state, at);
        break;
    case OP_TYPE_POINTER:
        type->pointee = word(at, 3) < state->bound ? word(at, 3) : 0;
        /* fall through */
    case OP_TYPE_FORWARD_POINTER:
        type->size = sizeof(uint64_t);
        break;
    case OP_CONSTANT:
    case OP_SPEC_CONSTANT:
        id_at(state, at, 2)->size = word(at, 3);
        break;
    case OP_CONSTANT_COMPOSITE:
    case OP_SPEC_CONSTANT_COMPOSITE:
        for (uint32_t axis = 0; axis < 3 && word(at, 2) == state->size_constant; axis++)
            state->facts->group_size[axis] = (uint32_t)id_at(state, at, 3 + axis)->size;
        break;
    case OP_VARIABLE:
        if (word(at, 3) == STORAGE_WORKGROUP)
            state->facts->shared_bytes += MIN(state->ids[type->pointee].size, UINT32_MAX);
        if (word(at, 3) == STORAGE_PUSH_CONSTANT)
            state->facts->push_bytes = state->ids[type->pointee].size;
        break;
    default:
        break;
    }
}

static void note_declaration(survey *state, instruction at, const char *entry)
{
    spirv_facts *facts = state->facts;
    if (at.opcode == OP_CAPABILITY && facts->capability_count < MAX_SPIRV_CAPABILITIES)
        facts->capabilities[facts->capability_count++] = word(at, 1);
    if (at.opcode == OP_ENTRY_POINT && word(at, 1) == MODEL_COMPUTE &&
        at.length > 3 + strlen(entry) / sizeof(uint32_t) &&
        memcmp(&at.words[3], entry, strlen(entry) + 1) == 0)
        state->entry = word(at, 2);
    if (at.opcode == OP_EXECUTION_MODE && word(at, 1) == state->entry &&
        word(at, 2) == MODE_LOCAL_SIZE)
        for (uint32_t axis = 0; axis < 3; axis++)
            facts->group_size[axis] = word(at, 3 + axis);
    if (at.opcode == OP_DECORATE) {
        facts->uses_descriptors |= word(at, 2) == DECORATION_DESCRIPTOR_SET;
        if (word(at, 2) == DECORATION_BUILT_IN && word(at, 3) == BUILT_IN_WORKGROUP_SIZE)
            state->size_constant = word(at, 1);
    }
    id_facts *type = id_at(state, at, 1);
    if (at.opcode == OP_MEMBER_DECORATE && word(at, 3) == DECORATION_OFFSET &&
        word(at, 4) >= type->last_offset) {
        type->last_member = word(at, 2);
        type->last_offset = word(at, 4);
    }
}

gpu_status spirv_inspect(const bytes *module, const char *entry, spirv_facts *facts)
{
    const uint32_t *header = (const uint32_t *)module->data;
    if (module->size % sizeof *header || module->size < HEADER_WORDS * sizeof *header ||
        header[0] != MAGIC || header[ID_BOUND_WORD] > MAX_ID_BOUND)
        return gpu_fail(GPU_ERR_COMPILE, "its %zu bytes are not a SPIR-V module", module->size);
    if (header[VERSION_WORD] > NEWEST_VERSION)
        return gpu_fail(GPU_ERR_UNSUPPORTED,
                        "its SPIR-V is newer than 1.5; compile for Vulkan 1.2");
    *facts = (spirv_facts){0};
    survey state = {facts, calloc(header[ID_BOUND_WORD] + 1, sizeof(id_facts)),
                    header[ID_BOUND_WORD], 0, 0};
    if (!state.ids)
        return fail_host_memory();
    size_t words = HEADER_WORDS;
    FOR_EACH_INSTRUCTION (at, module) {
        note_declaration(&state, at, entry);
        note_definition(&state, at);
        words += at.length;
    }
    free(state.ids);
    if (words * sizeof *header != module->size)
        return gpu_fail(GPU_ERR_COMPILE, "its SPIR-V is damaged at word %zu", words);
    if (!state.entry || !facts->group_size[0] || !facts->group_size[1] || !facts->group_size[2])
        return gpu_fail(GPU_ERR_COMPILE, "it has no compute entry point \"%s\" with a group size",
                        entry);
    return GPU_OK;
}

static void emit(bytes *out, uint32_t opcode, const uint32_t *operands, uint32_t count)
{
    uint32_t first = (count + 1) << 16 | opcode;
    bytes_add(out, &first, sizeof first);
    bytes_add(out, operands, count * sizeof *operands);
}

static bool is_arithmetic(uint32_t opcode)
{
    return opcode == OP_FNEGATE || opcode == OP_FADD || opcode == OP_FSUB || opcode == OP_FMUL ||
           opcode == OP_FDIV || opcode == OP_VECTOR_TIMES_SCALAR;
}

static void forbid_contraction(const bytes *module, spirv_strictness wanted, bytes *out)
{
    /* Mesa would drop a conversion to f16 and back. */
    FOR_EACH_INSTRUCTION (at, module)
        if (at.opcode == OP_FCONVERT ? wanted.exact_f16 : wanted.order && is_arithmetic(at.opcode))
            emit(out, OP_DECORATE, (uint32_t[]){word(at, 2), DECORATION_NO_CONTRACTION}, 2);
}

/* The prelude converts true f16 values in pairs, and matrices have no use for those. */
static bool has_vectors_of_halves(const bytes *module)
{
    uint32_t half = 0;
    FOR_EACH_INSTRUCTION (at, module) {
        if (at.opcode == OP_TYPE_FLOAT && word(at, 2) == 16)
            half = word(at, 1);
        if (at.opcode == OP_TYPE_VECTOR && word(at, 2) == half)
            return true;
    }
    return false;
}

gpu_status spirv_make_strict(const bytes *module, spirv_strictness wanted, bytes *out)
{
    if (wanted.halves_are_bf16 && has_vectors_of_halves(module))
        return gpu_fail(GPU_ERR_COMPILE, "its f16 type stands for bf16, and so cannot hold f16 "
                                         "values too; convert them with f16_from_bits()");
    const struct {
        bool wanted;
        uint32_t capability, mode, width;
    } modes[] = {
        {wanted.specials_f32, SPIRV_PRESERVE_SPECIALS, MODE_PRESERVE_SPECIALS, 32},
        {wanted.specials_f64, SPIRV_PRESERVE_SPECIALS, MODE_PRESERVE_SPECIALS, 64},
        {wanted.exact_f16, SPIRV_PRESERVE_SPECIALS, MODE_PRESERVE_SPECIALS, 16},
        {wanted.exact_f16, SPIRV_PRESERVE_SUBNORMALS, MODE_PRESERVE_SUBNORMALS, 16},
        {wanted.exact_f16, SPIRV_ROUND_TO_EVEN, MODE_ROUND_TO_EVEN, 16},
    };
    bytes_add(out, module->data, HEADER_WORDS * sizeof(uint32_t));
    /* SPIR-V lets a capability be declared more than once. */
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (modes[i].wanted)
            emit(out, OP_CAPABILITY, &modes[i].capability, 1);
    bool decorated = false;
    FOR_EACH_INSTRUCTION (at, module) {
        /* Decorations end where the types begin. */
        if (!decorated && at.opcode >= OP_TYPE_VOID && at.opcode <= OP_TYPE_FORWARD_POINTER) {
            forbid_contraction(module, wanted, out);
            decorated = true;
        }
        if (wanted.halves_are_bf16 && at.opcode == OP_TYPE_FLOAT && word(at, 2) == 16)
            emit(out, OP_TYPE_FLOAT, (uint32_t[]){word(at, 1), 16, ENCODING_BFLOAT16}, 3);
        else if (!wanted.order || at.opcode != OP_DECORATE ||
                 word(at, 2) != DECORATION_NO_CONTRACTION)
            bytes_add(out, at.words, at.length * sizeof *at.words);
        for (size_t i = 0; i < COUNT_OF(modes) && at.opcode == OP_ENTRY_POINT; i++)
            if (modes[i].wanted)
                emit(out, OP_EXECUTION_MODE,
                     (uint32_t[]){word(at, 2), modes[i].mode, modes[i].width}, 3);
    }
    return bytes_check(out);
}
