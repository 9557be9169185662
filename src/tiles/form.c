#include "tiles/form.h"

#include "ops/engine/job.h"

#include <inttypes.h>
#include <string.h>

extern const char values_text[], chunks_text[], products_text[];

void form_add_source(tile_form *form, const char *source)
{
    const char **next = form->sources;
    while (*next)
        next++;
    *next = source;
}

void form_use_units(tile_form *form, const tile_units *units, const tile_shape *shape,
                    int pool_chunks, bool reads_chunks)
{
    const tile_engine *engine = form->engine = units->engine;
    form->unit = units->type;
    form->threads = tile_threads(units, shape);
    form->pool_chunks = pool_chunks;
    form->resident = shape->resident;
    form_set(form, "POOL_CHUNKS", pool_chunks);
    form_set(form, "CHUNK_VALUES", units->chunk_values);
    form_set(form, "FRAG_M", units->m);
    form_set(form, "FRAG_N", units->n);
    form_set(form, "FRAG_K", units->k);
    form_set(form, "TEAMS_DOWN", shape->teams_down);
    form_set(form, "TEAMS_ACROSS", shape->teams_across);
    form_set(form, "FRAGS_DOWN", shape->frags_down);
    form_set(form, "FRAGS_ACROSS", shape->frags_across);
    form_set(form, "STAGES", shape->stages);
    form_set(form, "FETCHES", shape->fetches);
    form_set(form, "RUNS_ON", engine->runs_on);
    form_set(form, "COPIES_AHEAD",
             engine->copies_ahead && reads_chunks && form->stored == units->type);
}

static void define_type(bytes *text, const char *role, int64_t type)
{
    bytes_print(text, "#define %s_%s 1\n#define %s_BITS %d\n", role, values_of[type].name, role,
                values_of[type].bits);
}

static void write_text(const gpu_device *device, const tile_form *form, bytes *text)
{
    value_type sum = values_of[form->stored].sum;
    define_type(text, "STORED", form->stored);
    define_type(text, "UNIT", form->unit);
    define_type(text, "SUM", sum);
    define_type(text, "RESULT", form->result);
    bytes_print(text,
                "#define DECODES %d\n#define ON_CPU %d\n#define REAL_BITS %d\n#define NARROW %d\n"
                "#define INDEX_BITS 32\n",
                form->stored != form->unit, device->info.kind == GPU_DEVICE_SOFTWARE,
                values_of[sum].bits, values_of[form->result].bits < 32);
    for (int64_t i = 0; i < form->setting_count; i++)
        bytes_print(text, "#define %s %" PRId64 "\n", form->settings[i].name,
                    form->settings[i].value);
    spell_literals(values_text, sum == VALUE_F64, text);
    bytes_add_text(text, chunks_text);
    const tile_engine *engine = form->engine;
    if (engine)
        bytes_print(text, "%s%s%s", engine->sources[0],
                    engine->sources[1] ? engine->sources[1] : "", products_text);
    for (size_t i = 0; i < COUNT_OF(form->sources) && form->sources[i]; i++)
        spell_literals(form->sources[i], sum == VALUE_F64, text);
}

static kernel_origin origin_of(const tile_engine *engine)
{
    if (!engine || engine == portable_units(VALUE_F32).engine)
        return BY_LIBRARY;
    return engine->is_specific ? FOR_ARCHITECTURE : FOR_BACKEND;
}

gpu_status form_kernel(gpu_device *device, const tile_form *form, gpu_kernel **out)
{
    const variant_key key = {form, sizeof *form, {"", ""}};
    *out = variant_find(device, &key);
    if (*out)
        return GPU_OK;
    bytes text = {0};
    write_text(device, form, &text);
    gpu_kernel_params params =
        GPU_KERNEL_PARAMS(.name = form->name, .source = text.data, .fields = form->fields,
                          .group_size = {(uint32_t)form->threads},
                          .large_shared_bytes = 16 * (uint32_t)form->pool_chunks,
                          .resident_groups = (uint32_t)form->resident);
    gpu_status status = text.failed
                            ? fail_host_memory()
                            : variant_add(device, &key, &params, origin_of(form->engine), out);
    bytes_free(&text);
    return status;
}

gpu_status form_launch(op_call *call, const tile_form *form, const gpu_launch *launch,
                       uint64_t group_bytes)
{
    gpu_kernel *kernel;
    GPU_TRY(form_kernel(op_device(call), form, &kernel));
    return op_launch_heavy(call, kernel, launch, group_bytes);
}

uint64_t scalar_bits(value_type type, double value)
{
    uint64_t wide;
    uint32_t narrow;
    memcpy(&wide, &value, sizeof wide);
    memcpy(&narrow, &(float){(float)value}, sizeof narrow);
    return type == VALUE_F64 ? wide : narrow;
}
