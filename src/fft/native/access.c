#include "fft/native/access.h"

#include "core/tensor.h"

#include <inttypes.h>

const char site_declaration[] = "struct fft_site { int64_t index[" GPU_TEXT(
    GPU_MAX_RANK) "]; int64_t element; "
                  "gpu_address data, imag; gpu_address user[" GPU_TEXT(FFT_USER_BUFFERS) "]; }; ";

size_t array_element_bytes(const array *memory)
{
    return gpu_dtype_size(memory->split ? dtype_part(memory->dtype) : memory->dtype);
}

void site_shift(writer *out, site *where, int axis, const char *distance, int64_t limit)
{
    where->at = plus(out, where->at, times(out, "int64_t", distance, where->memory->strides[axis]));
    if (where->index[axis])
        where->index[axis] = let(out, out->index, "n", "%s + (%s)", where->index[axis], distance);
    where->limit[axis] = limit;
    if (where->stepped_axis == axis)
        where->steps = 0;
}

void site_move(writer *out, site *where, int axis, const char *index, int64_t limit)
{
    const char *old = where->index[axis], *moved = let(out, out->index, "n", "%s", index);
    where->index[axis] = NULL;
    site_shift(out, where, axis, phrase(out, "%s - %s", moved, old), limit);
    where->index[axis] = moved;
}

void port_add(port *end, layer added)
{
    end->layers[end->layer_count++] = added;
}

/* The reach as seen from above the lowest `depth` layers. */
static int64_t reach_at(const port *end, int depth, int axis)
{
    while (depth-- > 0) {
        const layer *one = &end->layers[depth];
        if (one->axis == axis && (one->move || one->reach))
            return one->reach ? one->reach : UNBOUNDED;
    }
    return end->memory.extents[axis];
}

int64_t port_reach(const port *end, int axis)
{
    return reach_at(end, end->layer_count, axis);
}

bool port_needs_index(const port *end, int axis, int64_t limit)
{
    const array *memory = &end->memory;
    bool needed =
        memory->multiplier || memory->load || memory->store || limit > memory->extents[axis];
    for (int i = 0; i < end->layer_count; i++)
        needed |= end->layers[i].axis == axis;
    return needed;
}

static void bound(writer *out, const port *end, int depth, site *where)
{
    for (int axis = 0; axis < MAX_AXES; axis++) {
        int64_t reach = reach_at(end, depth, axis), excess = where->limit[axis] - reach;
        if (excess <= 0)
            continue;
        const char *inside = phrase(out, "%s < %s", where->index[axis], index_literal(out, reach));
        if (axis == where->stepped_axis && where->steps)
            inside = phrase(out, "(r < %" PRId64 " || (r < %" PRId64 " && %s))",
                            MAX(where->steps - ((excess - 1) / where->step + 1), 0),
                            MIN((reach - 1) / where->step + 1, where->steps), inside);
        where->live = let(out, "bool", "live", "%s", both(out, where->live, inside));
        where->limit[axis] = reach;
    }
}

/* Fills in the site above each layer, at that layer's depth plus one, and the array's at 0. */
static void descend(writer *out, const port *end, site where, bool writing, site *sites)
{
    for (int depth = end->layer_count; depth > 0; depth--) {
        const layer *one = &end->layers[depth - 1];
        bound(out, end, depth, &where);
        sites[depth] = where;
        if (one->move)
            one->move(out, one, &where, writing);
    }
    bound(out, end, 0, &where);
    sites[0] = where;
}

static const char *complex_of(writer *out, const char *real, const char *imag)
{
    return phrase(out, "%s(%s, %s)", out->pair, real, imag ? imag : real_literal(out, 0));
}

/* `kind` is "" or "fixed_", which only the full-width types have. */
static const char *load_value(writer *out, gpu_dtype dtype, const char *kind, const char *address,
                              const char *at)
{
    gpu_dtype part = dtype_part(dtype);
    const char *name = gpu_dtype_name(part);
    bool full_width = gpu_dtype_size(part) >= sizeof(float);
    if (part == dtype)
        return complex_of(
            out, phrase(out, "load_%s%s(%s, %s)", full_width ? kind : "", name, address, at), NULL);
    if (full_width)
        return phrase(out, "%s(load_%s%sx2(%s, %s))", out->pair, kind, name, address, at);
    return complex_of(out, phrase(out, "load_%s(%s, 2l * (%s))", name, address, at),
                      phrase(out, "load_%s(%s, 2l * (%s) + 1l)", name, address, at));
}

const char *if_live(writer *out, const site *where, const char *stem, const char *value)
{
    if (where->live)
        value =
            phrase(out, "%s ? %s : %s(%s)", where->live, value, out->pair, real_literal(out, 0));
    return let(out, out->pair, stem, "%s", value);
}

static const char *multiply(writer *out, const site *where, const char *value)
{
    const array *memory = where->memory;
    if (!memory->multiplier)
        return value;
    const char *at = NULL;
    for (int axis = 0; axis < MAX_AXES; axis++)
        at = plus(out, at,
                  times(out, "int64_t", where->index[axis], memory->multiplier_strides[axis]));
    const char *factor = if_live(out, where, "factor",
                                 load_value(out, memory->multiplier, "fixed_",
                                            phrase(out, "params.%s_factors", where->name),
                                            or_zero(out, at, "int64_t")));
    if (dtype_is_complex(memory->multiplier))
        return let(out, out->pair, "x", "fft_mul(%s, %s)", value, factor);
    return let(out, out->pair, "x", "%s * %s.x", value, factor);
}

/* The caller's function is told its place in the whole batch, whichever part is being run. */
static const char *describe_site(writer *out, const site *where)
{
    const char *name = phrase(out, "site%d", out->names++);
    line(out, "fft_site %s = %s_site;", name, where->name);
    for (int axis = 0; axis < GPU_MAX_RANK; axis++)
        if (where->memory->extents[axis] > 1)
            line(out, "%s.index[%d] += %s;", name, axis,
                 out->wide ? where->index[axis] : widened(out, where->index[axis]));
    line(out, "%s.element += %s;", name, where->at);
    return name;
}

void write_function_call(writer *out, const array *memory, bool writing)
{
    bool real = !dtype_is_complex(memory->dtype);
    if (writing)
        line(out, "void fft_call_store(fft_site fft_at, %s fft_x) { %s(fft_at, fft_x%s); }",
             out->pair, memory->store, real ? ".x" : "");
    else
        line(out, "%s fft_call_load(fft_site fft_at) { %s fft_x = %s(fft_at); return %s; }",
             out->pair, real ? out->real : out->pair, memory->load,
             real ? complex_of(out, "fft_x", NULL) : "fft_x");
}

static const char *pair_address(writer *out, const site *where)
{
    return phrase(out, "params.%s + uint64_t(%s) * %zuul", where->name, where->at,
                  array_element_bytes(where->memory));
}

static const char *read_array(writer *out, const site *where)
{
    const array *memory = where->memory;
    const char *address = phrase(out, "params.%s", where->name), *value;
    const char *part = gpu_dtype_name(dtype_part(memory->dtype));
    if (memory->place == PLACE_NONE)
        value = complex_of(out, real_literal(out, 1), NULL);
    else if (memory->load)
        value = phrase(out, "fft_call_load(%s)", describe_site(out, where));
    else if (memory->split)
        value = complex_of(out, phrase(out, "load_%s(%s, %s)", part, address, where->at),
                           phrase(out, "load_%s(%s_imag, %s)", part, address, where->at));
    else if (where->paired)
        value = load_value(out, dtype_complex(memory->dtype), "", pair_address(out, where), "0l");
    else
        value = load_value(out, memory->dtype, where->fixed ? "fixed_" : "", address, where->at);
    return multiply(out, where, if_live(out, where, "x", value));
}

static const char *store_value(writer *out, gpu_dtype dtype, const char *address, const char *at,
                               const char *value)
{
    gpu_dtype part = dtype_part(dtype);
    const char *name = gpu_dtype_name(part);
    if (part == dtype)
        return phrase(out, "store_%s(%s, %s, %s(%s));", name, address, at,
                      part == GPU_F64 ? "double" : "float", value);
    if (gpu_dtype_size(part) >= sizeof(float))
        return phrase(out, "store_%sx2(%s, %s, %s(%s));", name, address, at,
                      part == GPU_F64 ? "dvec2" : "vec2", value);
    return phrase(out, "store_u32(%s, %s, %s_bits(float(%s.x)) | %s_bits(float(%s.y)) << 16);",
                  address, at, name, value, name, value);
}

static void write_array(writer *out, const site *where, const char *value)
{
    const array *memory = where->memory;
    const char *address = phrase(out, "params.%s", where->name);
    gpu_dtype part = dtype_part(memory->dtype);
    value = multiply(out, where, value);
    if (where->live)
        open_block(out, "if (%s)", where->live);
    if (memory->store)
        line(out, "fft_call_store(%s, %s);", describe_site(out, where), value);
    else if (where->paired)
        line(out, "%s",
             store_value(out, dtype_complex(part), pair_address(out, where), "0l", value));
    else if (!memory->split && part != memory->dtype)
        line(out, "%s", store_value(out, memory->dtype, address, where->at, value));
    else
        for (int plane = 0; plane <= memory->split; plane++)
            line(out, "%s",
                 store_value(out, part, phrase(out, "%s%s", address, plane ? "_imag" : ""),
                             where->at, phrase(out, "%s.%c", value, "xy"[plane])));
    if (where->live)
        close_block(out);
}

static const char *apply(writer *out, const layer *one, const site *where, const char *value)
{
    return one->apply ? let(out, out->pair, "x", "%s", one->apply(out, one, where, value)) : value;
}

const char *port_read(writer *out, const port *end, site where)
{
    site sites[MAX_LAYERS + 1];
    descend(out, end, where, false, sites);
    const char *value = read_array(out, &sites[0]);
    for (int i = 0; i < end->layer_count; i++)
        value = apply(out, &end->layers[i], &sites[i + 1], value);
    return value;
}

void port_write(writer *out, const port *end, site where, const char *value)
{
    site sites[MAX_LAYERS + 1];
    descend(out, end, where, true, sites);
    for (int i = end->layer_count - 1; i >= 0; i--)
        value = apply(out, &end->layers[i], &sites[i + 1], value);
    write_array(out, &sites[0], value);
}

enum {
    FACTOR_KIND
};

static const char *multiply_parts(writer *out, const layer *self, const site *where,
                                  const char *value)
{
    (void)where;
    static const char *const factors[][2] = {
        {"1", "direction"}, {"scale", "scale * direction"}, {"scale", "scale"}, {"1", "-1"}};
    const char *const *parts = factors[self->settings[FACTOR_KIND]];
    return phrase(out, "%s * %s(%s, %s)", value, out->pair, parts[0], parts[1]);
}

const layer sign_layer = {-1, .apply = multiply_parts, .settings = {0}};
const layer scale_and_sign_layer = {-1, .apply = multiply_parts, .settings = {1}};
const layer scale_layer = {-1, .apply = multiply_parts, .settings = {2}};
const layer conjugate_layer = {-1, .apply = multiply_parts, .settings = {3}};
