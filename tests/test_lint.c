/* The lint, which needs no device. */
#include "harness.h"

static const char *const refused[][2] = {
    {"float x = 0.1;", "suffix f"},
    {"float x = 1e3;", "suffix f"},
    {"uint64_t x = 1ull;", "suffix other"},
    {"int64_t x = 0xFFFFFFFF;", "does not fit"},
    {"uint64_t x = 4294967296u;", "does not fit"},
    {"int f(int a) { return a % 2; }", "rem(a, b)"},
    {"void f(inout float x) {}", "INOUT"},
    {"void f(float x[4]) {}", "INOUT_ARRAY"},
    {"int f(float x) { return (int)x; }", "C cast"},
    {"vec2 f(vec4 v) { return v.xy; }", "swizzle"},
    {"float f(vec4 v) { return v.r; }", "swizzle"},
    {"uint8_t x;", "narrower"},
    {"long x;", "not a type"},
    {"float input;", "reserved"},
    {"void main() { uint i = gl_GlobalInvocationID.x; }", "one backend"},
    {"void main() { __syncthreads(); }", "one backend"},
    {"float f(float x) { return sinf(x); }", "not a function"},
    {"float f() { return params.a; }", "main() alone"},
    {"uint seed;", "const or shared"},
    {"float f() { return 1.0f; }\nfloat table[2] = {1.0f, f()};", "line 2"},
    {"struct Pair { int a; } pair;", "const or shared"},
    {"shared uint a, tile[8];\nvoid f(int i, INOUT_ARRAY(uint, t, 8)) {}\nvoid main() { f(min(1, "
     "2), tile); }",
     "\"tile\" is shared"},
    {"shared uint tile[8];\nvoid f(INOUT(uint) x) {}\nvoid main() { f(tile[0]); }", "is shared"},
    {"#include <math.h>", "not a directive"},
    {"// 0.1\n/* 0.1\n*/\nfloat x = .5;", "line 4"},
};

static void refuses(size_t row)
{
    REFUSED(gpu_kernel_lint(refused[row][0]), GPU_ERR_COMPILE, refused[row][1]);
}

static void ends_on_any_token(size_t row)
{
    static const char *const cut[] = {"x.", "#", "f(", "/*", "#define A \\"};
    for (size_t i = 0; i < COUNT_OF(cut); i++) {
        gpu_status status = gpu_kernel_lint(cut[i]);
        CHECK(status == GPU_OK || status == GPU_ERR_COMPILE, "%s", gpu_last_error());
    }
}

static void accepts(size_t row)
{
    OK(gpu_kernel_lint(
        "#if SIZE % 2 == 0\n#define twice(x) (2.0f * (x))\n#endif\n"
        "#define SWAP(a, b) \\\n    kept = a; a = b; \\\n    b = kept;\n"
        "const float table[2] = {1.0f, 2.0f};\nshared float tile[2];\nfloat later(float x);\n"
        "struct Pair { float r; float s; }; // a % b, 0.1\n"
        "void f(INOUT(float) x, INOUT_ARRAY(float, y, 2)) { x = twice(y[0]); }\n"
        "void main() { Pair p = {1e-3f, 0.5f}; uint m = 0xffffffffu;\n"
        "    double d = 1.0lf * p.r * params.rs; later(tile[0]); }"));
}

const test_case lint_tests[] = {
    TEST(refuses, COUNT_OF(refused), NO_DEVICE),
    TEST(ends_on_any_token, 0, NO_DEVICE),
    TEST(accepts, 0, NO_DEVICE),
    {0},
};
