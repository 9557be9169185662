/* The user's own load and store functions. */
#include "fft_check.h"

#include <inttypes.h>
#include <math.h>

/* The generated functions add a table's entry to each value, which shows the index that they were
 * given, and whether they came before or after the scale and the multiplier. */
enum {
    LOAD_TERMS,
    STORE_TERMS,
    STORE_COUNTS,
    STRAY_CALLS
};
#define TERMS_OFFSET 3

/* Gives an element's row-major position, or counts a call outside the extents and gives -1. */
static void print_position(bytes *text, const char *side, const gpu_tensor *view)
{
    bytes_print(text, "int64_t place_in_%s(fft_site site)\n{\n    int64_t at = 0l;\n", side);
    for (int axis = 0; axis < view->rank; axis++)
        bytes_print(text,
                    "    if (site.index[%d] < 0l || site.index[%d] >= %" PRId64 "l) {\n"
                    "        atomic_add_u32(site.user[%d], 0, 1u);\n"
                    "        return -1l;\n"
                    "    }\n"
                    "    at = at * %" PRId64 "l + site.index[%d];\n",
                    axis, axis, view->shape[axis], STRAY_CALLS, view->shape[axis], axis);
    bytes_add_text(text, "    return at;\n}\n");
}

static void print_functions(bytes *text, const char *side, const guarded *array)
{
    gpu_dtype part = dtype_part(array->view.dtype);
    bool split = array->planes == 2, real = !split && part == array->view.dtype;
    const char *memory = gpu_dtype_name(part), *scalar = part == GPU_F64 ? "double" : "float";
    const char *type = real ? scalar : part == GPU_F64 ? "dvec2" : "vec2";
    const char *first = real || split ? "site.data, site.element" : "site.data, 2l * site.element";
    const char *second = split ? "site.imag, site.element" : "site.data, 2l * site.element + 1l";
    print_position(text, side, &array->view);

    bytes_print(text,
                "%s fetch_%s(fft_site site)\n{\n    int64_t at = place_in_%s(site);\n"
                "    %s term = %s(load_f32(site.user[%d], at));\n"
                "    return %s(load_%s(%s) + term",
                type, side, side, scalar, scalar, LOAD_TERMS, type, memory, first);
    if (!real)
        bytes_print(text, ", load_%s(%s)", memory, second);
    bytes_add_text(text, ");\n}\n");

    bytes_print(text,
                "void keep_%s(fft_site site, %s value)\n{\n    int64_t at = place_in_%s(site);\n"
                "    if (at < 0l)\n        return;\n"
                "    atomic_add_u32(site.user[%d], at, 1u);\n"
                "    store_%s(%s, value%s + %s(load_f32(site.user[%d], at)));\n",
                side, type, side, STORE_COUNTS, memory, first, real ? "" : ".x", scalar,
                STORE_TERMS);
    if (!real)
        bytes_print(text, "    store_%s(%s, value.y);\n", memory, second);
    bytes_add_text(text, "}\n");
}

typedef struct adding_mirror {
    fft_mirror base;
    const fft_params *params;
    gpu_buffer *store_counts, *stray_calls;
    bool stores;
} adding_mirror;

static void add_terms(fft_mirror *base, fft_direction direction, bool is_output, exact *values,
                      size_t count, fft_buffers *buffers)
{
    adding_mirror *self = (adding_mirror *)base;
    const fft_side *side =
        is_output == (direction == FFT_FORWARD) ? &self->params->spectrum : &self->params->signal;
    bool called = is_output ? side->store : side->load;
    size_t size = (TERMS_OFFSET + count) * sizeof(float);
    float *terms = new_memory(size);
    for (size_t i = 0; i < count; i++) {
        terms[TERMS_OFFSET + i] = (float)random_signed();
        values[i] += called ? terms[TERMS_OFFSET + i] : 0;
    }
    buffers->user[is_output ? STORE_TERMS : LOAD_TERMS] =
        (gpu_location){new_buffer(size, terms), TERMS_OFFSET * sizeof(float)};
    if (is_output) {
        self->stores = called;
        buffers->user[STORE_COUNTS].buffer = self->store_counts =
            new_zeros(count * sizeof(uint32_t));
        buffers->user[STRAY_CALLS].buffer = self->stray_calls = new_zeros(sizeof(uint32_t));
    }
}

static void check_calls(fft_mirror *base)
{
    adding_mirror *self = (adding_mirror *)base;
    check_words(stream, self->stray_calls, 0);
    check_words(stream, self->store_counts, self->stores);
}

static void check_with_functions(fft_params params, size_t offset)
{
    bytes text = {0};
    for (int side = 0; side < 2; side++) {
        guarded layout = layout_of_side(&params, side);
        print_functions(&text, side ? "spectrum" : "signal", &layout);
    }
    params.functions = own(OWNED_MEMORY, text.data);
    /* Keeps the values as large as the terms. */
    params.norm = FFT_NORM_ORTHO;
    fft_plan *plan = new_plan_raising_limit(&params);
    if (params.workspace_limit)
        assert_true(params.workspace_limit < info_of_plan(plan).spectrum_bytes / 2);
    adding_mirror mirror = {{add_terms, check_calls}, &params};
    check_fft_plan(plan, &params, offset, &mirror.base);
}

#define SIGNAL_FUNCTIONS .load = "fetch_signal", .store = "keep_signal"
#define SPECTRUM_FUNCTIONS .load = "fetch_spectrum", .store = "keep_spectrum"
#define ALL_FUNCTIONS(dtype) .signal = {dtype, SIGNAL_FUNCTIONS}, .spectrum = {SPECTRUM_FUNCTIONS}

static const fft_params short_problems[] = {
    FFT_PARAMS(ROWS(5, 64), ALL_FUNCTIONS(GPU_C64)),
    FFT_PARAMS(ROWS(5, 30), ALL_FUNCTIONS(GPU_F32)),
    FFT_PARAMS(ROWS(3, 127), ALL_FUNCTIONS(GPU_C128), FORWARD),
    FFT_PARAMS(ROWS(3, 47), ALL_FUNCTIONS(GPU_F64)),
    FFT_PARAMS(ROWS(3, 20), ALL_FUNCTIONS(GPU_F32), .kinds = {FFT_DST1}, FORWARD),
    /* Each function serves one direction, and the library does the rest. */
    FFT_PARAMS(ROWS(3, 12), .signal = {.load = "fetch_signal"},
               .spectrum = {.load = "fetch_spectrum"}),
    FFT_PARAMS(ROWS(3, 12), .signal = {SIGNAL_FUNCTIONS}, .in_place = true),
    /* Indices are by the plan's axes, whichever of them the library merges, drops or reorders. */
    FFT_PARAMS(SHAPE(2, 3, 10, 1, 2, 6), AXES(5, 2), ALL_FUNCTIONS(GPU_C64), FORWARD),
    FFT_PARAMS(ROWS(3, 40),
               .signal = {.split = true,
                          .strides = LIST(1, -4),
                          .extents = LIST(3, 25),
                          .multiplier = GPU_F32,
                          SIGNAL_FUNCTIONS},
               .spectrum = {.extents = LIST(3, 31), .multiplier = GPU_C64, SPECTRUM_FUNCTIONS}),
};

static void in_one_pass(size_t row)
{
    check_with_functions(short_problems[row], row % 2);
}

static const fft_params long_problems[] = {
    FFT_PARAMS(ROWS(3, 6000), ALL_FUNCTIONS(GPU_C64), FORWARD),
    FFT_PARAMS(ROWS(3, 10000), ALL_FUNCTIONS(GPU_F32)),
    FFT_PARAMS(ROWS(2, 81, 75), ALL_FUNCTIONS(GPU_F32), INVERSE),
    /* The least workspace, so that the batch runs in parts. */
    FFT_PARAMS(SHAPE(5, 7, 2039), AXES(2), ALL_FUNCTIONS(GPU_C64), .workspace_limit = 1, FORWARD),
    FFT_PARAMS(ROWS(13, 6561), ALL_FUNCTIONS(GPU_F32), .workspace_limit = 1, INVERSE),
};

static void in_several_passes(size_t row)
{
    check_with_functions(long_problems[row], row % 2);
}

/* A side without a buffer must have null addresses; if it has not, these spoil the result. */
static const char bufferless_source[] =
    "float fetch_sample(fft_site site)\n"
    "{\n"
    "    return site.data == 0ul && site.imag == 0ul ? load_f32(site.user[3], site.element) : "
    "0.0f;\n"
    "}\n"
    "void keep_power(fft_site site, vec2 value)\n"
    "{\n"
    "    if (site.data == 0ul && site.imag == 0ul)\n"
    "        store_f32(site.user[0], site.element, value.x * value.x + value.y * value.y);\n"
    "}\n";

static void power_without_an_output_buffer(size_t row)
{
    fft_params params =
        FFT_PARAMS(ROWS(3, row ? 32768 : 256), .signal = {GPU_F32, .load = "fetch_sample"},
                   .spectrum = {.store = "keep_power"}, .functions = bufferless_source, FORWARD);
    reference_problem problem = reference_problem_of(&params);
    guarded samples = guarded_layout(GPU_F32, false, 2, problem.shapes[0], NULL);
    guarded powers = guarded_layout(GPU_F32, false, 2, problem.shapes[1], NULL);
    guarded_allocate(&samples, NULL, 1);
    guarded_allocate(&powers, NULL, 1);
    guarded_clear(&powers);
    exact *wanted = reference_fft(&problem, FFT_FORWARD, guarded_fill(&samples));
    for (size_t i = 0; i < powers.count; i++)
        wanted[i] = power_of(wanted[i]);
    fft_buffers buffers =
        FFT_BUFFERS(.user = {guarded_location(&powers), [3] = guarded_location(&samples)});
    OK(fft_execute(stream, new_plan(&params), FFT_FORWARD, &buffers));
    assert_true(guarded_fetch(&samples, NULL, NULL) && guarded_fetch(&powers, &powers, NULL));
    error_sum sum = {0};
    add_errors(&sum, &powers, wanted, 0);
    /* Squaring doubles a relative error. */
    check_errors(&sum, 2 * native_tolerance(false, true), false, "the power");
}

const test_case fft_functions_tests[] = {
    TEST(in_one_pass, COUNT_OF(short_problems), ON_NATIVE),
    TEST(in_several_passes, COUNT_OF(long_problems), ON_LIMITED),
    TEST(power_without_an_output_buffer, 2, ON_AUTO),
    {0},
};
