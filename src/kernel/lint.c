#include "kernel/lint.h"

#include "core/error.h"
#include "kernel/lexer.h"

#include <tandem/device.h>
#include <tandem/kernel.h>

#include <stdlib.h>
#include <string.h>

#define TYPES                                                                                      \
    "bool int uint int32_t uint32_t int64_t uint64_t gpu_address float double vec2 vec3 vec4 "     \
    "dvec2 dvec3 dvec4 ivec2 ivec3 ivec4 uvec2 uvec3 uvec4"

/* All that may come before a parenthesis, besides the source's own functions and macros. */
static const char callable[] =
    TYPES " if else for while switch case return defined elif barrier group_id local_id "
          "local_index global_id load_* store_* atomic_* shared_atomic_* subgroup_* f16_* bf16_* "
          "f32_* f64_* abs min max clamp min_nan max_nan rem floor ceil trunc round_even fma sqrt "
          "div_exact exp expm1 log log1p pow sin cos tanh erf isnan isinf bit_count rough_exp2 "
          "quick_f16_bits quick_f16_from_bits f16x2_from_bits quick_f16x2_from_bits "
          "rough_log2 rough_div";

static const struct {
    const char *names;
    const char *advice;
} refused_names[] = {
    {"gl_* threadIdx blockIdx blockDim gridDim warpSize __* asm layout uniform precise",
     "belongs to one backend"},
    {"in out inout", "passes arguments differently on each backend; use INOUT(type)"},
    {"int8_t uint8_t int16_t uint16_t float16_t char short half",
     "is narrower than 32 bits; loads widen and stores narrow"},
    {"long unsigned signed size_t", "is not a type here; use int, uint, int64_t or uint64_t"},
    {"input output buffer filter active common partition sample patch flat smooth attribute "
     "varying centroid coherent restrict readonly writeonly invariant resource fixed cast "
     "external interface superp lowp mediump highp precision discard subroutine noinline auto "
     "class template this new delete operator namespace using public private protected friend "
     "virtual register static extern inline volatile typedef union enum goto sizeof try catch "
     "throw and or not xor",
     "is reserved by GLSL or C++"},
};

typedef struct scan {
    const char *source;
    token previous;
    int braces;
    int parentheses;
    int conditionals;          /* The depth of #if. */
    const char *directive_end; /* Of the latest directive. */
    int condition_line;        /* Where the latest #if or #elif starts. */
    bool in_main;
    token statement; /* The first token of the declaration at file scope, if one is open. */
    bool has_initialiser;
    int braces_outside; /* Of the directive. */
} scan;

static gpu_status refuse(token at, const char *advice)
{
    return gpu_fail(GPU_ERR_COMPILE, "line %d: \"%.*s\" %s", at.line, at.length, at.text, advice);
}

static gpu_status check_number(const scan *state, token number)
{
    token suffix = number_suffix(number);
    if (number_is_real(number)) {
        if (!token_among(suffix, "f lf"))
            return refuse(number, "needs the suffix f, or lf for double precision");
    } else if (suffix.length && !token_among(suffix, "u l ul")) {
        return refuse(number, "has a suffix other than u, l or ul");
    } else if (!token_among(suffix, "l ul") && number.line != state->condition_line &&
               strtoull(number.text, NULL, 0) > (suffix.length ? UINT32_MAX : INT32_MAX)) {
        return refuse(number, "does not fit its type; add the suffix u, l or ul");
    }
    return GPU_OK;
}

static bool is_macro_name(token name)
{
    return strcspn(name.text, "abcdefghijklmnopqrstuvwxyz") >= (size_t)name.length;
}

/* Whether a name that follows `before` is being declared, as in "float name" or "#define name". */
static bool declares(token before)
{
    return before.kind == TOKEN_NAME && !token_among(before, "return else case do if elif");
}

static bool is_declared(const char *source, token name, bool as_function)
{
    token before = {0};
    for (token at = first_token(source); at.kind != TOKEN_END && at.text <= name.text;
         before = at, at = next_token(at))
        if (tokens_equal(at, name) && declares(before) &&
            (!as_function || token_is(next_token(at), "(") || token_is(before, "define")))
            return true;
    return false;
}

static bool is_shared(const char *source, token name)
{
    bool in_declaration = false;
    for (token at = first_token(source); at.text < name.text; at = next_token(at)) {
        in_declaration =
            token_among(at, "shared LARGE_SHARED") || (in_declaration && !token_is(at, ";"));
        if (in_declaration && tokens_equal(at, name))
            return true;
    }
    return false;
}

/* From a list's opening parenthesis or a comma, to its next comma or its end. */
static token skip_argument(token at)
{
    int depth = 0;
    do {
        at = next_token(at);
        depth += token_is(at, "(") - token_is(at, ")");
    } while (at.kind != TOKEN_END && (depth > 0 || (depth == 0 && !token_is(at, ","))));
    return at;
}

/* GLSL copies such an argument in and out, over what other threads have stored meanwhile. */
static gpu_status check_references(const char *source, token function)
{
    token parameter = first_token(source), argument = next_token(function);
    while (!tokens_equal(parameter, function))
        parameter = next_token(parameter);
    for (parameter = next_token(parameter);
         token_among(parameter, "( ,") && token_among(argument, "( ,");
         parameter = skip_argument(parameter), argument = skip_argument(argument))
        if (token_among(next_token(parameter), "INOUT INOUT_ARRAY") &&
            is_shared(source, next_token(argument)))
            return refuse(next_token(argument),
                          "is shared, so it cannot be passed as INOUT; use it by name");
    return GPU_OK;
}

static bool is_swizzle(token member)
{
    size_t length = (size_t)member.length;
    return length <= 4 &&
           ((length > 1 && strspn(member.text, "xyzw") == length) ||
            strspn(member.text, "rgba") == length || strspn(member.text, "stpq") == length);
}

static gpu_status check_name(const scan *state, token name)
{
    for (size_t i = 0; i < COUNT_OF(refused_names) && !token_is(name, "__LINE__"); i++)
        if (token_among(name, refused_names[i].names))
            return refuse(name, refused_names[i].advice);

    token next = next_token(name);
    if (token_among(name, "params group_id global_id") && state->braces > 0 && !state->in_main &&
        name.text >= state->directive_end)
        return refuse(name, "is visible in main() alone; pass its value as an argument");
    if (token_is(state->previous, "(") && token_is(next, ")") && token_among(name, TYPES)) {
        /* INOUT(float) is told from a cast by the name just before its parenthesis. */
        size_t at = (size_t)(state->previous.text - state->source);
        if (at == 0 || state->source[at - 1] < 'A' || state->source[at - 1] > 'Z')
            return refuse(name, "is used as a C cast; write type(value)");
    }
    if (token_is(next, "(") && !token_among(name, callable) && !is_macro_name(name) &&
        !is_declared(state->source, name, true))
        return refuse(name, "is not a function of the subset, nor defined above");
    if (token_is(next, "[") && declares(state->previous) && state->braces == 0 &&
        state->parentheses > 0)
        return refuse(name, "would be copied by one backend and shared by the other; use "
                            "INOUT_ARRAY(type, name, length)");
    return token_is(next, "(") && state->braces > 0 ? check_references(state->source, name)
                                                    : GPU_OK;
}

static gpu_status check_member(const scan *state, token member, token owner)
{
    if (is_swizzle(member) && !token_is(owner, "params") &&
        !is_declared(state->source, member, false))
        return refuse(member, "is a swizzle; vectors have .x, .y, .z and .w alone");
    return GPU_OK;
}

static gpu_status follow_directive(scan *state, token directive)
{
    const char *end = directive.text + strcspn(directive.text, "\n");
    while (*end && (end[-1] == '\\' || (end[-1] == '\r' && end[-2] == '\\')))
        end += 1 + strcspn(end + 1, "\n");
    state->directive_end = end;
    state->braces_outside = state->braces;
    if (!token_among(directive, "define undef if ifdef ifndef elif else endif error"))
        return refuse(directive, "is not a directive of the subset");
    if (token_among(directive, "if elif"))
        state->condition_line = directive.line;
    state->conditionals += token_among(directive, "if*") - token_is(directive, "endif");
    return GPU_OK;
}

static gpu_status follow_symbol(scan *state, token symbol)
{
    char c = symbol.text[0];
    state->braces += (c == '{') - (c == '}');
    state->parentheses += (c == '(') - (c == ')');
    if (c == '}' && state->braces == 0 && symbol.text >= state->directive_end)
        state->in_main = false;
    if (c == '%' && symbol.line != state->condition_line)
        return refuse(symbol, "differs between backends for negative values; use rem(a, b)");
    if (c == '#' && state->previous.line != symbol.line)
        return follow_directive(state, next_token(symbol));

    if (c == '.')
        return check_member(state, next_token(symbol), state->previous);
    return GPU_OK;
}

/* A plain variable at file scope is a thread's own in GLSL, and the whole device's in CUDA. */
static gpu_status follow_file_scope(scan *state, token at)
{
    if (state->braces > 0 || state->parentheses > 0 || at.text < state->directive_end)
        return GPU_OK;
    if (!state->statement.text)
        state->statement = at;
    state->has_initialiser |= token_is(at, "=");
    if (token_is(at, ";") && !token_among(state->statement, "const shared ;") &&
        (state->has_initialiser || !token_is(state->previous, ")")))
        return refuse(state->statement,
                      "starts a variable at file scope, which must be const or shared");
    if (token_is(at, ";") || (token_is(at, "}") && !state->has_initialiser)) {
        state->statement = (token){0};
        state->has_initialiser = false;
    }
    return GPU_OK;
}

static uint64_t capabilities_used(token at)
{
    if (token_among(at, "atomic_add_u64 atomic_cas_u64"))
        return GPU_CAP_ATOMIC64;
    if (token_is(at, "atomic_add_f64"))
        return GPU_CAP_ATOMIC64 | GPU_CAP_F64;
    bool is_f64 = at.kind == TOKEN_NUMBER
                      ? token_is(number_suffix(at), "lf")
                      : token_among(at, "double dvec* load_f64* load_fixed_f64* store_f64* f64_*");
    return is_f64 ? GPU_CAP_F64 : 0;
}

gpu_status lint_source(const char *source, bool is_struct_body, uint64_t *needs)
{
    scan state = {.source = source, .directive_end = source, .previous = {.text = ""}};
    for (token at = first_token(source); at.kind != TOKEN_END; at = next_token(at)) {
        if (token_is(at, "main") && token_is(state.previous, "void"))
            state.in_main = true;
        if (state.conditionals == 0 && at.text >= state.directive_end)
            *needs |= capabilities_used(at);
        if (at.kind == TOKEN_NUMBER)
            GPU_TRY(check_number(&state, at));
        else if (at.kind == TOKEN_NAME)
            GPU_TRY(check_name(&state, at));
        else
            GPU_TRY(follow_symbol(&state, at));
        if (!is_struct_body)
            GPU_TRY(follow_file_scope(&state, at));
        /* A macro may open a block that another closes. */
        if (at.text < state.directive_end && next_token(at).text >= state.directive_end)
            state.braces = state.braces_outside;
        state.previous = at;
    }
    return GPU_OK;
}

gpu_status gpu_kernel_lint(const char *source)
{
    REQUIRE(source);
    uint64_t needs = 0;
    return lint_source(source, false, &needs);
}
