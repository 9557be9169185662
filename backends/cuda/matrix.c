/* CUDA's engines for matrix units, and the shapes that suit them. */
#include "cuda/state.h"

#include "tiles/engine.h"

extern const char fragments_text[], mma_text[], wgmma_text[];

static const gemm_shape mma_gemm_shapes[] = {
    {{2, 4, 4, 4, 3, 1, 1}, 4, 900}, {{2, 2, 4, 4, 3, 1, 2}, 4, 890},
    {{2, 2, 2, 4, 3, 1, 2}, 4, 650}, {{2, 2, 2, 2, 3, 1, 4}, 4, 450},
    {{1, 4, 2, 1, 4, 1, 4}, 4, 240}, {{1, 4, 1, 1, 4, 1, 4}, 4, 130},
    {{4, 1, 1, 1, 4, 1, 4}, 4, 129}, {{0}},
};

static const flash_shape mma_flash_shapes[] = {
    {{4, 1, 2, 4, 2, 1, 2}, IN_POOL, 128, 0},
    {{4, 1, 1, 4, 2, 1, 2}, IN_POOL, 256, 256},
    {{1, 1, 1, 2, 2, 1, 8}, IN_POOL, 256, 0},
    {{0}},
};

static const gemm_shape wgmma_gemm_shapes[] = {
    {{8, 1, 1, 16, 4, 1, 1}, 4, 1600},
    {{8, 1, 1, 8, 3, 1, 2}, 4, 1200},
    {{4, 1, 1, 8, 4, 1, 2}, 4, 800},
    {{0}},
};

static const flash_shape wgmma_flash_shapes[] = {
    {{8, 1, 1, 4, 2, 1, 2}, IN_POOL, 128, 0},
    {{8, 1, 1, 4, 2, 1, 1}, IN_POOL, 256, 256},
    {{0}},
};

static const tile_engine mma_engine = {
    .architecture = "sm_80",
    .sources = {fragments_text, mma_text},
    .copies_ahead = true,
    .holds_weights = true,
    .row_grain = 8,
    .gemm_shapes = mma_gemm_shapes,
    .flash_shapes = mma_flash_shapes,
};

static const tile_engine wgmma_engine = {
    .architecture = "sm_90a",
    .sources = {fragments_text, wgmma_text},
    .is_specific = true,
    .copies_ahead = true,
    .runs_on = true,
    .holds_weights = true,
    .row_grain = 8,
    .gemm_shapes = wgmma_gemm_shapes,
    .flash_shapes = wgmma_flash_shapes,
};

int cuda_list_matrix_units(const gpu_device *device, int type, tile_units *units)
{
    int bits = values_of[type].bits, count = 0;
    tile_units each = {.engine = &wgmma_engine,
                       .type = type,
                       .m = 16,
                       .n = 16,
                       .k = 256 / bits,
                       .lanes = 32,
                       .chunk_values = 128 / bits,
                       .transposes = bits == 16 || bits == 64};
    if (((const cuda_device *)device->impl)->architecture == 90 && type != VALUE_F64)
        units[count++] = each;
    each.engine = &mma_engine;
    units[count++] = each;
    return count;
}
