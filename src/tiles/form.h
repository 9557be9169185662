/* Assembling a kernel that works on tiles or chunks. */
#ifndef TANDEM_TILES_FORM_H
#define TANDEM_TILES_FORM_H

#include "ops/engine/call.h"
#include "tiles/engine.h"

/* All that decides a kernel's text. It is the variant's key, and so has no padding. Every text is
 * static. */
typedef struct tile_form {
    const char *name, *fields;
    const char *sources[10];      /* They follow chunks.glsl, and with an engine products.glsl. */
    const tile_engine *engine;    /* NULL for a kernel that multiplies nothing. */
    int64_t stored, unit, result; /* Each is a value_type. */
    int64_t threads, pool_chunks, resident;
    int64_t setting_count;
    struct {
        const char *name;
        int64_t value;
    } settings[48];
} tile_form;

static inline void form_set(tile_form *form, const char *name, int64_t value)
{
    form->settings[form->setting_count].name = name;
    form->settings[form->setting_count++].value = value;
}

void form_add_source(tile_form *form, const char *source);

/* For a form whose `stored` is set. `reads_chunks` says that every operand is read BY_CHUNK. */
void form_use_units(tile_form *form, const tile_units *units, const tile_shape *shape,
                    int pool_chunks, bool reads_chunks);

gpu_status form_kernel(gpu_device *device, const tile_form *form, gpu_kernel **out);

/* Compiles the form if it must, and launches it as op_launch_heavy() does. */
gpu_status form_launch(op_call *call, const tile_form *form, const gpu_launch *launch,
                       uint64_t group_bytes);

/* What kernel_launch_heavy() takes for a group that makes so many multiplications. */
static inline uint64_t weight_of_products(const tile_units *units, uint64_t products)
{
    return MAX(products / (is_portable(units) ? 8 : 64), 1);
}

/* A parameter that SCALAR() reads, in a kernel that sums values of that type. */
uint64_t scalar_bits(value_type type, double value);

#endif
