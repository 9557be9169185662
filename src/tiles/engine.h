/* The engines that multiply tiles, for GEMM and attention alike: a portable one, and each backend's
 * for its matrix units. shaders/tiles/products.glsl says what an engine's text defines. */
#ifndef TANDEM_TILES_ENGINE_H
#define TANDEM_TILES_ENGINE_H

#include "core/device.h"

#include <tandem/gemm.h>

/* As a value is stored, multiplied or summed. */
typedef enum value_type {
    VALUE_F16,
    VALUE_BF16,
    VALUE_TF32,
    VALUE_F32,
    VALUE_F64,
    VALUE_E4M3,
    VALUE_E5M2,
    VALUE_I8,
    VALUE_U8,
    VALUE_I4,
    VALUE_U4,
    VALUE_BIT,
    VALUE_I32,
    VALUE_TYPE_COUNT
} value_type;

typedef struct value_facts {
    const char *name;
    int bits;
    gpu_dtype dtype; /* Of a tensor that holds it. */
    value_type sum;
    value_type on_units; /* What matrix units take it as. */
    gemm_precision precision;
} value_facts;
extern const value_facts values_of[VALUE_TYPE_COUNT];

/* VALUE_TYPE_COUNT if there is none. */
value_type value_type_of(gpu_dtype dtype);

/* The bytes of an element, or of the values that share one. */
static inline int64_t value_bytes(value_type type)
{
    return (values_of[type].bits + 7) / 8;
}

/* The sums in a chunk. */
static inline int run_length(value_type type)
{
    return 128 / values_of[values_of[type].sum].bits;
}

/* How a group shares out its tile of sums. */
typedef struct tile_shape {
    int teams_down, teams_across;
    int frags_down, frags_across; /* Of each team. */
    int stages;                   /* Of tiles in shared memory. */
    int fetches;                  /* Tiles on their way in registers, where they pass through. */
    int resident;                 /* The groups that are to share a core. */
} tile_shape;

typedef struct gemm_shape {
    tile_shape tile;
    int steps; /* Fragments along the sum, in each stage. */
    int speed; /* A core's multiplications in each clock cycle. */
    /* For one stage of an even number of steps, with two fetches: it has a loop of its own, which
     * takes only operands that can be read unchecked. */
    bool overlaps;
} gemm_shape;

/* Where flash attention keeps a group's own rows. */
typedef enum own_place {
    IN_REGISTERS,
    IN_POOL,
    IN_PANELS
} own_place;

typedef struct flash_shape {
    tile_shape tile;
    own_place own_rows;
    int widest;        /* The largest head for which it has the registers... */
    int widest_sloped; /* ...and in the passes with two products of scores. */
} flash_shape;

typedef struct tile_engine {
    const char *architecture;
    const char *sources[2];
    bool is_specific;   /* To one generation or vendor. */
    bool copies_ahead;  /* From device memory to tiles, with no registers between. */
    bool runs_on;       /* A product goes on while its threads do other work. */
    bool holds_weights; /* Sums become a left operand without passing through a tile. */
    int row_grain;      /* The chunks of a tile's row are a multiple of this. */
    /* Each ends with a row of zeros. The earlier of two flash shapes is the quicker. */
    const gemm_shape *gemm_shapes;
    const flash_shape *flash_shapes;
} tile_engine;

/* An engine as it multiplies one type on one device. */
typedef struct tile_units {
    const tile_engine *engine;
    value_type type;
    int m, n, k; /* Of a fragment. */
    int lanes;   /* Of a team. */
    int chunk_values;
    int spare_every; /* A tile has a spare chunk for every so many rows; 0 for none. */
    int fold_chunks; /* Of the pool, that a team needs to fold its rows. */
    bool transposes; /* It reads tiles whose rows run across the sum, too. */
} tile_units;

#define MAX_TILE_UNITS 2

/* The matrix units for operands stored as `stored` that the preference allows. */
int list_matrix_units(const gpu_device *device, value_type stored,
                      const gemm_preference *preference, tile_units units[MAX_TILE_UNITS]);
tile_units portable_units(value_type stored);

static inline bool is_portable(const tile_units *units)
{
    return units->lanes == 1;
}

static inline int tile_rows(const tile_units *units, const tile_shape *shape)
{
    return shape->teams_down * shape->frags_down * units->m;
}

static inline int tile_columns(const tile_units *units, const tile_shape *shape)
{
    return shape->teams_across * shape->frags_across * units->n;
}

static inline int tile_threads(const tile_units *units, const tile_shape *shape)
{
    return shape->teams_down * shape->teams_across * units->lanes;
}

/* What a tile takes of the pool, if its rows have that many chunks. */
static inline int tile_chunks(const tile_units *units, int rows, int chunks)
{
    return rows * chunks + (units->spare_every ? rows / units->spare_every : 0);
}

/* Whether the device runs such a group, with so many chunks in its pool. */
bool tile_fits(const gpu_device *device, const tile_units *units, const tile_shape *shape,
               int pool_chunks);

/* How many of a team's `across` fragments of sums leave the group at a time. It enlarges the pool
 * if that is too small for the fewest, and gives 0 if the engine cannot lay them out. */
int choose_piece(const tile_units *units, const tile_shape *shape, int across, int *pool_chunks);

/* How many turns of a loop a thread may make, if each is `inner` turns of others. */
int64_t most_turns(const gpu_device *device, int inner);

/* Checks and copies a caller's preference, which may be NULL. No limit becomes SIZE_MAX. */
gpu_status read_preference(const gemm_preference *given, gemm_preference *preference);

/* GPU_ERR_UNSUPPORTED, saying why the matrix provider has no kernel. */
gpu_status refuse_matrix_units(const gpu_device *device, value_type stored);

#endif
