// Jobs that prepare the vectors which blocks are multiplied by.

// Halves go away from zero, and NaN gives 0.
float nearest_code(float level)
{
    float size = abs(level), whole = floor(size);
    float rounded = isnan(level) ? 0.0f : min(size - whole < 0.5f ? whole : whole + 1.0f, 127.0f);
    return level < 0.0f ? -rounded : rounded;
}

KERNEL(quantize_q8_1)
{
    MAXIMUM(size, abs(x))
    float scale = div_exact(size, 127.0f), inverse = scale == 0.0f ? 0.0f : div_exact(1.0f, scale);
    SUM(total, nearest_code(x * inverse))
    scale_low = f16_bits(scale) & 0xffu;
    scale_high = f16_bits(scale) >> 8;
    sum_low = f16_bits(total * scale) & 0xffu;
    sum_high = f16_bits(total * scale) >> 8;
    EACH(code = int(nearest_code(x * inverse));)
}

// One run, into the order in which gguf_matvec.glsl reads it.
KERNEL(arrange_run)
{
    uvec2 place = piece_of_run(uint(run));
    int line = int(place.x) / LINE_PIECES, lane = rem(int(place.x), LINE_PIECES);
    vec4 quads[4];
    UNROLL for (int i = 0; i < 4; i++) {
        INDEX at = 16 * run + 4 * i;
        quads[i] = vec4(x_at(vector, at), x_at(vector, at + 1), x_at(vector, at + 2), x_at(vector, at + 3));
    }
    UNROLL for (int i = 0; i < 4; i++)
        store_f32x4(arranged_address, uint64_t(arranged_index(vector, line, 4 * int(place.y) + i, lane, 0) / 4l),
                    quads[i] * VECTOR_SCALE);
    vec4 sums = (quads[0] + quads[1]) + (quads[2] + quads[3]);
    arranged_put(vector, line, 4 * RUNS, lane, place.y, (sums.x + sums.y) + (sums.z + sums.w));
}
