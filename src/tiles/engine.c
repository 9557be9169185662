/* The portable engine, and what holds for every engine. */
#include "tiles/engine.h"

#define CHUNK_BYTES 16
/* lavapipe 22.3 silently ends a thread's loops after 65,535 turns in all. */
#define MOST_TURNS_ON_CPU 40000
#define MOST_TURNS (1 << 26)

const value_facts values_of[VALUE_TYPE_COUNT] = {
    [VALUE_F16] = {"f16", 16, GPU_F16, VALUE_F32, VALUE_F16, GEMM_PRECISION_F16},
    [VALUE_BF16] = {"bf16", 16, GPU_BF16, VALUE_F32, VALUE_BF16, GEMM_PRECISION_BF16},
    [VALUE_TF32] = {"tf32", 32, 0, VALUE_F32, VALUE_TF32, GEMM_PRECISION_TF32},
    [VALUE_F32] = {"f32", 32, GPU_F32, VALUE_F32, VALUE_TF32, GEMM_PRECISION_F32},
    [VALUE_F64] = {"f64", 64, GPU_F64, VALUE_F64, VALUE_F64, GEMM_PRECISION_F64},
    /* f16 holds every fp8 value, and units for fp8 sum with fewer digits than f32 has. */
    [VALUE_E4M3] = {"f8_e4m3", 8, GPU_F8_E4M3, VALUE_F32, VALUE_F16, GEMM_PRECISION_FP8_E4M3},
    [VALUE_E5M2] = {"f8_e5m2", 8, GPU_F8_E5M2, VALUE_F32, VALUE_F16, GEMM_PRECISION_FP8_E5M2},
    [VALUE_I8] = {"i8", 8, GPU_I8, VALUE_I32, VALUE_I8, GEMM_PRECISION_INT8},
    [VALUE_U8] = {"u8", 8, GPU_U8, VALUE_I32, VALUE_U8, GEMM_PRECISION_INT8},
    [VALUE_I4] = {"i4", 4, GPU_I4X2, VALUE_I32, VALUE_I8, GEMM_PRECISION_INT4},
    [VALUE_U4] = {"u4", 4, GPU_U4X2, VALUE_I32, VALUE_I8, GEMM_PRECISION_INT4},
    [VALUE_BIT] = {"bit", 1, GPU_U8, VALUE_I32, VALUE_I8, GEMM_PRECISION_BINARY},
    [VALUE_I32] = {"i32", 32, GPU_I32, VALUE_I32, VALUE_I32},
};

value_type value_type_of(gpu_dtype dtype)
{
    value_type type = 0;
    while (type < VALUE_TYPE_COUNT && (!dtype || values_of[type].dtype != dtype))
        type++;
    return type;
}

extern const char scalar_units_text[];

static const gemm_shape portable_gemm_shapes[] = {
    {{16, 16, 2, 2, 1, 1, 1}, 8, 84},
    {{16, 8, 2, 2, 1, 1, 3}, 4, 78},
    {{8, 8, 2, 2, 1, 1, 6}, 4, 70},
    {{8, 8, 1, 1, 1, 1, 6}, 8, 45},
    {{4, 16, 1, 1, 1, 1, 5}, 8, 40},
    {{16, 4, 1, 1, 1, 1, 5}, 8, 39},
    {{0}},
};

static const flash_shape portable_flash_shapes[] = {
    {{16, 8, 1, 2, 1, 1, 2}, IN_PANELS, 128, 64},
    {{8, 8, 1, 1, 1, 1, 4}, IN_PANELS, 256, 256},
    {{2, 16, 1, 1, 1, 1, 8}, IN_PANELS, 256, 0},
    {{0}},
};

static const tile_engine portable_engine = {
    .architecture = "any",
    .sources = {scalar_units_text},
    .row_grain = 1,
    .gemm_shapes = portable_gemm_shapes,
    .flash_shapes = portable_flash_shapes,
};

tile_units portable_units(value_type stored)
{
    bool of_bits = stored == VALUE_BIT;
    int side = run_length(stored), chunk_values = of_bits ? 8 * CHUNK_BYTES : side;
    return (tile_units){.engine = &portable_engine,
                        .type = of_bits ? stored : values_of[stored].sum,
                        .m = side,
                        .n = side,
                        .k = chunk_values,
                        .lanes = 1,
                        .chunk_values = chunk_values,
                        .spare_every = side,
                        .fold_chunks = 1,
                        .transposes = !of_bits};
}

int list_matrix_units(const gpu_device *device, value_type stored,
                      const gemm_preference *preference, tile_units units[MAX_TILE_UNITS])
{
    /* A CPU only imitates them, and takes ten times as long to compile for that. */
    bool are_imitated = device->info.kind == GPU_DEVICE_SOFTWARE &&
                        preference->prefer_provider != GEMM_PROVIDER_MATRIX;
    if (!device_has(device, GPU_CAP_MATRIX) || !device_has(device, GPU_CAP_SUBGROUPS) ||
        are_imitated || (stored == VALUE_F32 && !preference->allow_tf32))
        return 0;
    int listed = device->backend->list_matrix_units(device, values_of[stored].on_units, units);
    int count = 0;
    for (int i = 0; i < listed; i++)
        if (!units[i].engine->is_specific || !preference->forbid_architecture_specific)
            units[count++] = units[i];
    return count;
}

gpu_status refuse_matrix_units(const gpu_device *device, value_type stored)
{
    GPU_TRY(device_require(device, GPU_CAP_MATRIX, "the matrix provider"));
    return gpu_fail(GPU_ERR_UNSUPPORTED,
                    "the matrix provider has no kernel for this %s problem on %s%s; leave the "
                    "provider to Tandem",
                    values_of[stored].name, device->info.name,
                    stored == VALUE_F32 ? ", as matrix units take f32 only as tf32" : "");
}

bool tile_fits(const gpu_device *device, const tile_units *units, const tile_shape *shape,
               int pool_chunks)
{
    uint32_t threads = (uint32_t)tile_threads(units, shape);
    return threads <= device->info.max_group_threads && threads <= device->info.max_group_size[0] &&
           (uint32_t)pool_chunks * CHUNK_BYTES <= device->info.max_large_shared_bytes;
}

int choose_piece(const tile_units *units, const tile_shape *shape, int across, int *pool_chunks)
{
    int chosen = 0;
    for (int frags = 1; frags <= across; frags++) {
        int chunks = frags * shape->teams_across * units->n / run_length(units->type);
        int size = tile_chunks(units, shape->teams_down * units->m, chunks);
        if (across % frags || chunks % units->engine->row_grain || (chosen && size > *pool_chunks))
            continue;
        chosen = frags;
        *pool_chunks = MAX(*pool_chunks, size);
    }
    return chosen;
}

int64_t most_turns(const gpu_device *device, int inner)
{
    bool on_cpu = device->info.kind == GPU_DEVICE_SOFTWARE;
    return MAX((on_cpu ? MOST_TURNS_ON_CPU : MOST_TURNS) / (inner + 1), 1);
}

const char *gpu_gemm_provider_name(gemm_provider provider)
{
    static const char *const names[] = {"auto", "portable", "matrix", "cublas"};
    return (size_t)provider < COUNT_OF(names) ? names[provider] : NULL;
}

gpu_status read_preference(const gemm_preference *given, gemm_preference *preference)
{
    GPU_TRY(READ_SIZED(gemm_preference, preference, given));
    if (!gpu_gemm_provider_name(preference->prefer_provider))
        return gpu_fail(GPU_ERR_INVALID, "prefer_provider is %d, which is no gemm_provider",
                        preference->prefer_provider);
    if (!preference->max_workspace_bytes)
        preference->max_workspace_bytes = SIZE_MAX;
    return GPU_OK;
}
