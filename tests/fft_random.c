#include "fft_random.h"

static int64_t random_up_to(int64_t most)
{
    return 1 + (int64_t)random_below((uint64_t)most);
}

static int64_t random_smooth_length(int64_t most)
{
    static const int64_t factors[] = {2, 2, 2, 2, 2, 3, 3, 5, 7, 11, 13};
    int64_t length = 1;
    for (int64_t factor = 1; length * factor <= most; factor = ANY_OF(factors))
        length *= factor;
    return length;
}

int64_t random_fft_length(int64_t most)
{
    /* Small radices of their own; primes just past a smooth number; and primes that are not. */
    static const int64_t primes[] = {17, 19, 23, 29, 31, 37, 61, 127, 257, 1009, 47, 83, 467, 2039};
    most = MAX(most >> random_below(4), 1);
    if (ONE_IN(4))
        return random_up_to(most);
    int64_t prime = ONE_IN(2) ? ANY_OF(primes) : 1;
    if (prime > most)
        prime = 1;
    return prime > 1 && ONE_IN(3) ? prime : prime * random_smooth_length(most / prime);
}

static fft_params random_outline(void)
{
    fft_params params = FFT_PARAMS(.rank = (int)random_up_to(ONE_IN(4) ? GPU_MAX_RANK : 4));
    params.norm = (fft_norm)random_below(4);
    params.in_place = ONE_IN(3);
    params.may_overwrite_input = ONE_IN(4);
    params.axis_count = (int)random_up_to(params.rank);
    for (int i = 0; i < params.axis_count; i++)
        params.axes[i] = params.rank - params.axis_count + i;
    if (ONE_IN(3))
        random_order(params.rank, params.axes);
    for (int axis = 0; axis < params.rank; axis++)
        params.shape[axis] = random_up_to(params.rank > 4 ? 3 : 10);
    return params;
}

static bool is_only_read(const fft_params *params, int side)
{
    return params->only == (side ? FFT_INVERSE : FFT_FORWARD);
}

/* Strides that keep the elements apart or, if `may_overlap`, often do not. */
static const int64_t *random_layout(int rank, const int64_t *shape, bool may_overlap)
{
    int64_t *strides = new_memory(sizeof(int64_t[GPU_MAX_RANK]));
    random_strides(rank, shape, strides);
    if (may_overlap && ONE_IN(2)) {
        int64_t *stride = &strides[random_below((uint64_t)rank)];
        *stride = ONE_IN(2) ? 0 : *stride / 2;
    }
    return ONE_IN(2) ? strides : NULL;
}

static void lay_out_sides(fft_params *params)
{
    reference_problem problem = reference_problem_of(params);
    for (int i = 0; i < 2; i++) {
        fft_side *side = i ? &params->spectrum : &params->signal;
        int64_t *stored = new_memory(sizeof params->shape);
        bool partial = ONE_IN(5);
        for (int axis = 0; axis < params->rank; axis++) {
            stored[axis] = problem.shapes[i][axis];
            if (partial && problem.axis_mask >> axis & 1)
                stored[axis] = random_up_to(stored[axis]);
        }
        side->extents = partial ? stored : NULL;
        side->strides = random_layout(params->rank, stored, is_only_read(params, i));
        side->split = dtype_is_complex(problem.dtypes[i]) && ONE_IN(6);
        if (side->multiplier)
            side->multiplier_strides = random_layout(params->rank, stored, true);
    }
    if (params->in_place)
        params->spectrum.split = params->signal.split;
}

fft_params random_layout_problem(void)
{
    static const gpu_dtype types[] = {GPU_C64, GPU_F32, GPU_C128, GPU_F64};
    fft_params params = random_outline();
    params.signal.dtype = types[random_below(has(GPU_CAP_F64) ? 4 : 2)];
    params.only = ONE_IN(4) ? FFT_FORWARD + random_below(2) : 0;
    lay_out_sides(&params);
    return params;
}

/* Gives the room that the small lengths leave to one or two of the transformed axes. */
static void lengthen_axes(fft_params *params, int64_t most)
{
    for (int turns = (int)random_up_to(2); turns; turns--) {
        int64_t *length = &params->shape[params->axes[random_below((uint64_t)params->axis_count)]];
        int64_t room = most / (count_of_shape(params->rank, params->shape) / *length);
        *length = random_fft_length(turns == 2 ? MIN(room, 300) : room);
    }
}

static void choose_kinds(fft_params *params)
{
    for (int i = 0; i < params->axis_count; i++) {
        params->kinds[i] = ONE_IN(3) ? FFT_DFT : (fft_kind)random_up_to(FFT_DST4);
        if (params->kinds[i] == FFT_DCT1 && params->shape[params->axes[i]] == 1)
            params->kinds[i] = FFT_DST1;
    }
}

static gpu_dtype random_precision(bool f64)
{
    static const gpu_dtype parts[] = {GPU_F32, GPU_F32, GPU_F32, GPU_F32, GPU_F16, GPU_BF16};
    return f64 && ONE_IN(4) ? GPU_F64 : ANY_OF(parts);
}

static void choose_types(fft_params *params)
{
    static const gpu_dtype integers[] = {GPU_I8, GPU_U8, GPU_I16};
    gpu_dtype parts[2];
    parts[0] = random_precision(has(GPU_CAP_F64));
    parts[1] = ONE_IN(4) ? random_precision(has(GPU_CAP_F64)) : parts[0];
    /* Keeps the results within the range of f16. */
    if (parts[0] == GPU_F16 || parts[1] == GPU_F16)
        params->norm = FFT_NORM_ORTHO;
    else if (params->only && ONE_IN(5))
        parts[is_only_read(params, 1)] = ANY_OF(integers);
    params->signal.dtype = ONE_IN(2) ? parts[0] : dtype_complex(parts[0]);
    bool real_spectrum = !dtype_is_complex(reference_problem_of(params).dtypes[1]);
    params->spectrum.dtype = real_spectrum ? parts[1] : dtype_complex(parts[1]);
    for (int i = 0; i < 2; i++) {
        fft_side *side = i ? &params->spectrum : &params->signal;
        gpu_dtype part = random_precision(parts[0] == GPU_F64 || parts[1] == GPU_F64);
        if (ONE_IN(5))
            side->multiplier =
                dtype_is_complex(side->dtype) && ONE_IN(2) ? dtype_complex(part) : part;
    }
}

fft_params random_fft_problem(int64_t most)
{
    fft_params params = random_outline();
    params.only = ONE_IN(6) ? 0 : FFT_FORWARD + random_below(2);
    lengthen_axes(&params, most);
    if (ONE_IN(3))
        choose_kinds(&params);
    choose_types(&params);
    lay_out_sides(&params);
    if (ONE_IN(4))
        params.workspace_limit =
            (size_t)random_up_to(8 * count_of_shape(params.rank, params.shape));
    for (int i = 0; i < params.axis_count; i++)
        params.axes[i] -= ONE_IN(4) ? params.rank : 0;
    return params;
}
