/* The elementwise ops of any type: cast, affine and fill. */
#include "ops/moves.h"

#include <tandem/ops.h>

#include <math.h>

#define NIBBLES (TYPE(GPU_I4X2) | TYPE(GPU_U4X2))
#define FP8 (TYPE(GPU_F8_E4M3) | TYPE(GPU_F8_E5M2))

extern const char cast_text[];

typedef struct conversion {
    char defines[160];
} conversion;

/* What cast.glsl must know of the two types. */
static conversion describe(gpu_dtype to, gpu_dtype from)
{
    gpu_dtype target = dtype_part(to), source = dtype_part(from);
    bool to_whole = !(TYPE(target) & (FLOATS | FP8 | BOOLEANS));
    conversion made;
    snprintf(made.defines, sizeof made.defines,
             "TO_BOOL=%d TO_BITS=%zu TO_SIGNED=%d TO_F64=%d TO_COMPLEX=%d FROM_FLOAT=%d "
             "FROM_COMPLEX=%d FROM_SIGNED_NIBBLES=%d",
             target == GPU_BOOL, TYPE(to) & NIBBLES ? 4 : to_whole * 8 * gpu_dtype_size(target),
             gpu_dtype_name(target)[0] == 'i', target == GPU_F64, target != to,
             (TYPE(source) & (FLOATS | FP8)) != 0, source != from, from == GPU_I4X2);
    return made;
}

gpu_status cast_tensor(op_call *call, const gpu_tensor *out, const gpu_tensor *input)
{
    if (out->dtype == input->dtype)
        return copy_tensor(call, out, input);
    conversion types = describe(out->dtype, input->dtype);
    return run_map(call, &(op_job){.sources = {cast_text},
                                   .kernel = "cast",
                                   .defines = types.defines,
                                   .operands = {OUT(y, out), IN(x, input)}});
}

/* The side that holds a value in each element, as its even and odd places. */
static gpu_status cast_nibbles(op_call *call, const gpu_tensor *out, const gpu_tensor *input)
{
    bool packs = TYPE(out->dtype) & NIBBLES;
    const gpu_tensor *packed = packs ? out : input, *plain = packs ? input : out;
    GPU_TRY(expect_rank(call, packed, 1, GPU_MAX_RANK));
    int last = packed->rank - 1;
    gpu_tensor doubled = *packed;
    doubled.shape[last] = (int64_t)(2 * (uint64_t)packed->shape[last]);
    GPU_TRY(expect_like(call, plain, &doubled));
    gpu_tensor even = view_slice(plain, last, 0, packed->shape[last], 2);
    gpu_tensor odd = view_slice(plain, last, 1, packed->shape[last], 2);
    conversion types = describe(out->dtype, input->dtype);
    op_job packing = {.kernel = "pack_nibbles",
                      .operands = {OUT(y, out), IN(x, &even), IN(odd, &odd)}};
    op_job unpacking = {.kernel = "unpack_nibbles",
                        .operands = {OUT(y, &even), OUT(odd, &odd), IN(x, input)}};
    op_job *job = packs ? &packing : &unpacking;
    job->sources[0] = cast_text;
    job->defines = types.defines;
    return run_map(call, job);
}

gpu_status gpu_cast(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input)
{
    op_rule moved = type_of(out) == type_of(input) ? ONLY_MOVED : 0;
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, ANY_TYPE | MAY_BE_OUTPUT | moved),
                     WRITES(out, ANY_TYPE | moved)));
    if (dtype_is_complex(input->dtype) && !dtype_is_complex(out->dtype))
        return op_refuse(&call, "input is %s and out is %s, which would drop the imaginary parts",
                         gpu_dtype_name(input->dtype), gpu_dtype_name(out->dtype));
    if (!(TYPE(out->dtype) & NIBBLES) != !(TYPE(input->dtype) & NIBBLES))
        return cast_nibbles(&call, out, input);
    GPU_TRY(expect_like(&call, out, input));
    /* Wrapping keeps the bits of either half as they are. */
    if (TYPE(out->dtype) & NIBBLES && !moved)
        return copy_tensor(&call, out, input);
    return moved ? gpu_copy(stream, out, input) : cast_tensor(&call, out, input);
}

static gpu_status to_coefficient(const op_call *call, const char *name, gpu_scalar value,
                                 bool is_whole, job_scalar *out)
{
    element_bits bits;
    GPU_TRY(scalar_to_bits(call, name, value, is_whole ? GPU_I64 : GPU_F64, &bits));
    if (is_whole && value.real != trunc(value.real))
        return op_refuse(call, "%s is %g; with integers it must be whole", name, value.real);
    *out = (job_scalar){name, is_whole ? SCALAR_U64 : SCALAR_REAL,
                        value.integer ? value.real + (double)value.integer : value.real, bits.low};
    return GPU_OK;
}

gpu_status gpu_affine(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *input,
                      gpu_scalar a, gpu_scalar b)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, READS(input, (ALL_REALS & ~BOOLEANS) | MAY_BE_OUTPUT),
                     WRITES(out, type_of(input))));
    GPU_TRY(expect_broadcast(&call, input, out));
    bool is_whole = !(TYPE(input->dtype) & FLOATS);
    op_job job = {.body = is_whole ? "y = TYPE_y(a * uint64_t(x) + b);" : "y = fma(a, x, b);",
                  .operands = {OUT(y, out), IN(x, input)}};
    GPU_TRY(to_coefficient(&call, "a", a, is_whole, &job.scalars[0]));
    GPU_TRY(to_coefficient(&call, "b", b, is_whole, &job.scalars[1]));
    return run_map(&call, &job);
}

gpu_status gpu_fill(gpu_stream *stream, const gpu_tensor *out, gpu_scalar value)
{
    op_call call;
    GPU_TRY(OP_BEGIN(&call, stream, __func__, WRITES(out, SCALAR_TYPES | ONLY_MOVED)));
    element_bits bits;
    GPU_TRY(scalar_to_bits(&call, "value", value, out->dtype, &bits));
    return fill_tensor(&call, out, bits);
}
