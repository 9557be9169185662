// Matrices in device memory, and the chunks in which they move. A chunk is 16 bytes that hold
// CHUNK_VALUES neighbours of one row.
//
//   STORED_x, STORED_BITS   the operands' type in memory, such as STORED_f16, and its width
//   UNIT_x, UNIT_BITS       the type that is multiplied, to which a chunk is decoded if DECODES
//   RESULT_x, RESULT_BITS   the type that is written
//   SUM_x                   the type of the sums, of which a chunk holds a RUN

#if SUM_f64
#define SUM double
#define RUN 2
#elif SUM_i32
#define SUM int
#define RUN 4
#else
#define SUM float
#define RUN 4
#endif

// A CPU's compiler takes far longer over unrolled code than the CPU takes to run the loop.
#if ON_CPU
#define UNROLL_ON_GPU
#else
#define UNROLL_ON_GPU UNROLL
#endif

// How a matrix is read.
#define BY_CHUNK_CLAMPED (-2) // Unchecked, with the last row again for those past it.
#define BY_CHUNK_INSIDE (-1)  // Unchecked, as no tile leaves the matrix.
#define BY_CHUNK 0
#define BY_VALUE 1
#define BY_VALUE_PACKED_DOWN 2 // The values in one byte are of one column.

// Steps are in bytes. Along an axis whose values share bytes, they lead from one byte to the next.
struct Matrix {
    gpu_address base;
    int64_t row_step, column_step;
    int rows, columns;
};

// A matrix in shared memory, whose rows are whole chunks. As an operand, a row runs along the sum,
// or across it if `is_transposed`.
struct Tile {
    int start, rows, chunks;
    bool is_transposed;
};

gpu_address address_in(Matrix matrix, int row, int column)
{
    return matrix.base + gpu_address(row * matrix.row_step + column * matrix.column_step);
}

uint word_in(uvec4 chunk, int word)
{
    return word == 0 ? chunk.x : word == 1 ? chunk.y : word == 2 ? chunk.z : chunk.w;
}

// Of values of up to 32 bits.
uint bits_in(uvec4 chunk, int index, int width)
{
    return word_in(chunk, index * width / 32) >> (index * width & 31) & 0xffffffffu >> (32 - width);
}

// Puts the first value of `bits` into a place of the chunk that is still zero.
void put_bits(INOUT(uvec4) chunk, int index, int width, uvec4 bits)
{
    int word = index * width / 32;
    uint low = bits.x << (index * width & 31), high = width == 64 ? bits.y : 0u;
    chunk.x |= word == 0 ? low : 0u;
    chunk.y |= word == 1 ? low : word == 0 ? high : 0u;
    chunk.z |= word == 2 ? low : 0u;
    chunk.w |= word == 3 ? low : word == 2 ? high : 0u;
}

uvec4 lone(uint bits) { return uvec4(bits, 0u, 0u, 0u); }
uvec4 lone(uint64_t bits) { return uvec4(uint(bits), uint(bits >> 32), 0u, 0u); }

#if SUM_f64
SUM sum_in(uvec4 run, int i) { return f64_from_bits(JOIN(word_in(run, 2 * i), word_in(run, 2 * i + 1))); }
void put_sum(INOUT(uvec4) run, int i, SUM sum) { put_bits(run, i, 64, lone(f64_bits(sum))); }
#elif SUM_i32
SUM sum_in(uvec4 run, int i) { return int(word_in(run, i)); }
void put_sum(INOUT(uvec4) run, int i, SUM sum) { put_bits(run, i, 32, lone(uint(sum))); }
#else
SUM sum_in(uvec4 run, int i) { return f32_from_bits(word_in(run, i)); }
void put_sum(INOUT(uvec4) run, int i, SUM sum) { put_bits(run, i, 32, lone(f32_bits(sum))); }
#endif

// Both take a constant width, and move at least a byte.
uvec4 load_bits(gpu_address at, int width)
{
    if (width == 128)
        return load_u32x4(at, 0ul);
    if (width == 64)
        return lone(load_u64(at, 0ul));
    return lone(width == 32 ? load_u32(at, 0ul) : width == 16 ? load_u16(at, 0ul) : load_u8(at, 0ul));
}

void store_bits(gpu_address at, int width, uvec4 bits)
{
    if (width == 128)
        store_u32x4(at, 0ul, bits);
    else if (width == 64)
        store_u32x2(at, 0ul, uvec2(bits.x, bits.y));
    else if (width == 32)
        store_u32(at, 0ul, bits.x);
    else if (width == 16)
        store_u16(at, 0ul, bits.x);
    else
        store_u8(at, 0ul, bits.x);
}

// One value's bits. Those above its width may be its neighbours'.
uvec4 load_value(Matrix from, int access, int width, int row, int column)
{
    int shift = width == 1 ? 3 : width == 4 ? 1 : 0;
    bool is_down = access == BY_VALUE_PACKED_DOWN;
    uvec4 bits = load_bits(address_in(from, is_down ? row >> shift : row, is_down ? column : column >> shift), width);
    bits.x >>= ((is_down ? row : column) & ((1 << shift) - 1)) * width;
    return bits;
}

#ifdef CHUNK_VALUES
#define STORED_BYTES (CHUNK_VALUES * STORED_BITS / 8)

// How far a chunk is from the start of a matrix that is read by chunk.
uint64_t chunk_offset(Matrix from, int row, int column)
{
    return uint64_t(row * from.row_step) + uint64_t(uint(column) / uint(CHUNK_VALUES)) * STORED_BYTES;
}

// A chunk's values as they are stored, with zeros after the row's last.
uvec4 load_chunk(Matrix from, int access, int row, int column)
{
    if (access == BY_CHUNK)
        return load_bits(from.base + chunk_offset(from, row, column), 8 * STORED_BYTES);
    uvec4 stored = uvec4(0u);
#if CHUNK_VALUES <= 16
    UNROLL_ON_GPU
#endif
    for (int i = 0; i < CHUNK_VALUES; i++) {
        if (column + i < from.columns) {
            uvec4 bits = load_value(from, access, STORED_BITS, row, column + i);
            bits.x = bits_in(bits, 0, min(STORED_BITS, 32));
            put_bits(stored, i, STORED_BITS, bits);
        }
    }
    return stored;
}

#if DECODES
// Exact, but for tf32.
uint decode_value(uint bits)
{
#if UNIT_tf32
    bool is_nan = (bits & 0x7fffffffu) > 0x7f800000u;
    return is_nan ? 0x7fc00000u : (bits + 0xfffu + (bits >> 13 & 1u)) & 0xffffe000u;
#elif UNIT_f16 && STORED_f8_e5m2
    return bits << 8;
#elif UNIT_f16
    return encode_f16(decode_f8_e4m3(bits));
#elif STORED_f16
    return f32_bits(decode_f16(bits));
#elif STORED_bf16
    return bits << 16;
#elif STORED_f8_e4m3
    return f32_bits(decode_f8_e4m3(bits));
#elif STORED_f8_e5m2
    return f32_bits(decode_f8_e5m2(bits));
#elif STORED_bit
    return bits == 0u ? 1u : 0xffu;
#elif STORED_i8 || STORED_i4
    return uint(int(bits << (32 - STORED_BITS)) >> (32 - STORED_BITS)) & 0xffffffffu >> (32 - UNIT_BITS);
#else
    return bits;
#endif
}
#endif

uvec4 decode_chunk(uvec4 stored)
{
#if DECODES
    uvec4 chunk = uvec4(0u);
    UNROLL for (int i = 0; i < CHUNK_VALUES; i++)
        put_bits(chunk, i, UNIT_BITS, lone(decode_value(bits_in(stored, i, STORED_BITS))));
    return chunk;
#else
    return stored;
#endif
}
#endif
