/* The subset's math functions against the C library's in long double. */
#include "harness.h"

#include <float.h>
#include <math.h>

#define ROWS 8192

extern const char math_text[];
GPU_KERNEL_STRUCT(math_params, gpu_address rows;);

static long double divide(long double x, long double y)
{
    return x / y;
}

/* The bounds, in units of the last place, are those of docs/kernels.md. */
static const struct {
    const char *call;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double bound;
} functions[] = {
    {"div_exact(x,y)", NULL, divide, 0.501},
    {"sqrt(x)", sqrtl, NULL, 3},
    {"exp(x)", expl, NULL, 3},
    {"expm1(x)", expm1l, NULL, 3},
    {"log(x)", logl, NULL, 3},
    {"log1p(x)", log1pl, NULL, 3},
    {"sin(x)", sinl, NULL, 3},
    {"cos(x)", cosl, NULL, 3},
    {"tanh(x)", tanhl, NULL, 5},
    {"erf(x)", erfl, NULL, 5},
    {"pow(x,y)", NULL, powl, 16},
};

static gpu_kernel *new_math_kernel(size_t row)
{
    char defines[128];
    snprintf(defines, sizeof defines, "%s CALL=%s",
             row % 2 ? "REAL=double LOAD=load_f64 STORE=store_f64"
                     : "REAL=float LOAD=load_f32 STORE=store_f32",
             functions[row / 2].call);
    return new_kernel(&(gpu_kernel_params)GPU_KERNEL_PARAMS(.source = math_text,
                                                            .fields = math_params_fields,
                                                            .defines = defines));
}

/* Every pair of special values, then numbers of moderate size and of any size. */
static double operand(size_t row, bool second, bool f64)
{
    static const double specials[] = {0,    -0.0, INFINITY, -INFINITY, NAN, 1,    -1,
                                      2,    -2,   3,        -3,        0.5, -0.5, 100,
                                      -100, 1e-5, -13.24,   20.625,    88,  1e30, -1e30};
    size_t count = COUNT_OF(specials);
    if (row < count * count)
        return specials[second ? row / count : row % count];
    int reach = row % 4 ? 6 : f64 ? 1000 : 120;
    return ldexp(0.5 + random_signed() / 4, (int)random_below(2 * (uint64_t)reach + 2) - reach) *
           (random_below(3) ? 1 : -1);
}

static double places_off(double got, long double exact, bool f64)
{
    double rounded = f64 ? (double)exact : (float)exact, smallest = f64 ? DBL_MIN : FLT_MIN;
    if (isnan(rounded) || isnan(got))
        return isnan(rounded) && isnan(got) ? 0 : INFINITY;
    if (isinf(rounded) || exact == 0)
        return got == rounded && !signbit(got) == !signbit(rounded) ? 0 : INFINITY;
    /* A subnormal result may be flushed. */
    if (fabs(rounded) < smallest)
        return fabs(got) <= smallest ? 0 : INFINITY;
    return (double)(fabsl(got - exact) / ldexpl(f64 ? DBL_EPSILON : FLT_EPSILON, ilogbl(exact)));
}

static void accuracy(size_t row)
{
    bool f64 = row % 2;
    skip_unless(!f64 || has(GPU_CAP_F64), "f64");
    size_t size = sizeof(float[3]) * ROWS * (f64 ? 2 : 1);
    double *wide = new_memory(size);
    float *narrow = new_memory(size);
    for (size_t i = 0; i < (size_t)3 * ROWS; i++) {
        if (f64)
            wide[i] = operand(i / 3, i % 3, true);
        else
            narrow[i] = (float)operand(i / 3, i % 3, false);
    }
    void *host = f64 ? (void *)wide : narrow;
    gpu_buffer *rows = new_buffer(size, host);
    OK(launch(stream, new_math_kernel(row), ROWS / 128, &(math_params){0}, sizeof(math_params),
              rows));
    OK(gpu_buffer_read(stream, rows, 0, host, size));

    for (size_t i = 0; i < (size_t)3 * ROWS; i += 3) {
        double x = f64 ? wide[i] : narrow[i], y = f64 ? wide[i + 1] : narrow[i + 1];
        double got = f64 ? wide[i + 2] : narrow[i + 2];
        long double exact = functions[row / 2].unary ? functions[row / 2].unary(x)
                                                     : functions[row / 2].binary(x, y);
        double off = places_off(got, exact, f64);
        CHECK(off <= functions[row / 2].bound,
              "%s of %.17g, %.17g is %.17g, not %.17Lg: %.1f places", functions[row / 2].call, x, y,
              got, exact, off);
    }
}

void compile_math_kernels(void)
{
    for (size_t row = 0; row < 2 * COUNT_OF(functions); row++)
        new_math_kernel(row);
}

const test_case math_tests[] = {
    TEST(accuracy, 2 * COUNT_OF(functions)),
    {0},
};
