#include "fft/native/generate.h"

#include "fft/native/butterfly.h"

#include <inttypes.h>

static void write_summary(writer *out, const tile *plan)
{
    const loop_nest *nest = &plan->work->nest;
    line(out, "// A tile of %d points, for %d threads.", plan->points, plan->threads);
    for (int i = 0; i < nest->count; i++) {
        const loop *one = &nest->loops[i];
        line(out, "// Loop %d: %s %d%s, with strides %" PRId64 " and %" PRId64 ".", i,
             one->transformed ? "transforms" : "takes", one->width,
             i == nest->packed ? " real pairs" : "", one->stride[SOURCE], one->stride[TARGET]);
    }
}

static void write_helpers(writer *out, const tile *plan)
{
    const char *type = out->pair;
    line(out, "%s fft_mul(%s a, %s b) { return %s(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }",
         type, type, type, type);
    line(out, "%s fft_conj(%s a) { return %s(a.x, -a.y); }", type, type, type);
    line(out, "%s fft_turn(%s a) { return %s(a.y, -a.x); } // Times -i.", type, type, type);
    line(out, "%s fft_nudge(%s a, %s b) { return a + fft_mul(a, b); } // Times 1 + b.", type, type,
         type);
    uint64_t written = 0;
    for (int i = 0; i < plan->phase_count; i++) {
        int radix = plan->phases[i].radix;
        if (radix > 1 && !(written >> radix & 1))
            write_butterfly(out, radix);
        written |= UINT64_C(1) << radix;
    }
    if (plan->shared_elements)
        line(out, "LARGE_SHARED(%s, fft_tile, %d);", plan->by_parts ? out->real : type,
             plan->shared_elements);
}

static void write_loads(writer *out, const tile *plan, bool paired)
{
    const pass *work = plan->work;
    cursor at = open_slots(out, plan, 0, FOR_LOADS);
    site first = slot_site(&at, SOURCE);
    first.paired = paired;
    open_unrolled(out, "r", at.now->radix);
    site where = register_site(&at, SOURCE, first);
    const char *value = work->nest.packed < 0 || work->reversed
                            ? port_read(out, &work->ports[SOURCE], where)
                            : read_real_pair(&at, where);
    line(out, "%s[r] = %s;", at.values, value);
    close_block(out);
    close_slots(&at);
}

static void write_stores(writer *out, const tile *plan, bool paired)
{
    const pass *work = plan->work;
    cursor at = open_slots(out, plan, plan->phase_count - 1, FOR_STORES);
    site first = slot_site(&at, TARGET);
    first.paired = paired;
    if (work->nest.packed >= 0 && !work->reversed)
        prepare_packing_twiddles(&at, FREQUENCY);
    open_unrolled(out, "r", at.now->radix);
    site where = register_site(&at, TARGET, first);
    const char *value = let(out, out->pair, "x", "%s[r]", at.values);
    if (work->nest.packed < 0)
        port_write(out, &work->ports[TARGET], where, value);
    else if (work->reversed)
        write_real_pair(&at, where, value);
    else
        write_half_spectrum(&at, where, value, "mirror[slot][r]");
    close_block(out);
    close_slots(&at);
}

/* Whether real pairs can move as one is known only from the address. */
static void write_transfer(writer *out, const tile *plan, port_index end)
{
    void (*write)(writer *, const tile *, bool) = end == SOURCE ? write_loads : write_stores;
    line(out, end == SOURCE ? "// Load." : "// Store.");
    if (!pairs_may_be_aligned(plan->work, end)) {
        write(out, plan, false);
        return;
    }
    open_block(out, "if ((params.%s & %zuul) == 0ul)", port_names[end],
               array_element_bytes(&plan->work->ports[end].memory));
    write(out, plan, true);
    close_block(out);
    open_block(out, "else");
    write(out, plan, false);
    close_block(out);
}

/* The way back is a forward transform of the conjugate. */
static void write_centre(const cursor *at)
{
    writer *out = at->out;
    const pass *work = at->plan->work;
    site first = slot_site(at, FILTER);
    open_unrolled(out, "r", at->now->radix);
    const char *factor = port_read(out, &work->ports[FILTER], register_site(at, FILTER, first));
    line(out, "%s[r] = fft_conj(fft_mul(%s[r], %s));", at->values, at->values, factor);
    close_block(out);
}

static void write_outer_stage(const cursor *at)
{
    writer *out = at->out;
    const phase *now = at->now;
    bool reversed = at->plan->work->reversed;
    if (now->mirrored && reversed)
        write_packing(at);
    if (reversed)
        write_nested_pass_twiddles(at, FREQUENCY);
    if (now->outward) {
        if (!reversed)
            write_pass_twiddles(at, TIME);
        line(out, "fft_dft%d(%s);", now->radix, at->values);
        write_stage_twiddles(at);
        if (reversed)
            write_pass_twiddles(at, FREQUENCY);
    }
    if (!reversed)
        write_nested_pass_twiddles(at, TIME);
    if (now->centre)
        write_centre(at);
    if (now->homeward) {
        write_stage_twiddles(at);
        line(out, "fft_dft%d(%s);", now->radix, at->values);
        write_pass_twiddles(at, TIME);
    }
}

static void write_stage(writer *out, const tile *plan, int index)
{
    const phase *now = &plan->phases[index];
    if (!now->outward && !now->centre && !now->homeward && plan->nested < 0)
        return;
    if (now->radix > 1)
        line(out, "// Radix %d%s%s.", now->radix,
             now->inner ? phrase(out, " of the convolution for %d", plan->work->stages.nested_prime)
                        : "",
             now->centre     ? ", the filter, and back"
             : now->homeward ? ", on the way back"
                             : "");
    cursor at = open_slots(out, plan, index, FOR_ARITHMETIC);
    (now->inner ? write_inner_stage : write_outer_stage)(&at);
    close_slots(&at);
}

void write_kernel(writer *out, const tile *plan, const char *functions)
{
    const array *source = &plan->work->ports[SOURCE].memory;
    const array *target = &plan->work->ports[TARGET].memory;
    /* The caller's lines come first, so that a compiler's report has their numbers. */
    if (source->load || target->store)
        line(out, "%s%s", site_declaration, functions);
    if (source->load)
        write_function_call(out, source, false);
    if (target->store)
        write_function_call(out, target, true);
    write_summary(out, plan);
    write_helpers(out, plan);

    open_block(out, "void main()");
    line(out, "%s scale = %s, direction = %s(params.direction);", out->real,
         out->f64 ? "f64_from_bits(params.scale)" : "f32_from_bits(uint(params.scale))", out->real);
    write_origins(out, plan->work);
    line(out, "%s v0[%d][%d];", out->pair, plan->phases[0].slots, plan->phases[0].radix);
    if (plan->work->nest.packed >= 0 && plan->work->reversed)
        write_nyquist_loads(out, plan);
    write_transfer(out, plan, SOURCE);
    for (int index = 0; index < plan->phase_count; index++) {
        if (index > 0) {
            line(out, "// Exchange.");
            write_exchange(out, plan, index);
        }
        write_stage(out, plan, index);
    }
    write_transfer(out, plan, TARGET);
    close_block(out);
}
