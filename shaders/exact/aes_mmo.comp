// AES-128 (FIPS 197) of each block, plus the block. A thread takes `turns` blocks, under one key or
// with KEY_EACH under their own. A word is a column of the state, with its first row in the low byte.
//
// One table gives a byte's substitute already mixed into a column; the other rows' are rotations of
// it. With a copy for each bank of shared memory, no two lanes' look-ups collide.

#define ROUNDS 10

shared uint table[256][COPIES];

// Times x, in GF(2^8).
uint doubled(uint value) { return value << 1 ^ (value >> 7) * 0x11bu; }

uint product(uint a, uint b)
{
    uint sum = 0u;
    UNROLL for (uint bit = 0u; bit < 8u; bit++) {
        sum ^= (b >> bit & 1u) * a;
        a = doubled(a);
    }
    return sum;
}

uint mixed_substitute(uint value)
{
    // The inverse is the power 254 = 2 + 4 + ... + 128.
    uint inverse = 1u;
    for (int i = 0; i < 7; i++) {
        value = product(value, value);
        inverse = product(inverse, value);
    }
    uint spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    uint once = (spread ^ spread >> 8 ^ 0x63u) & 255u;
    return once * 0x01010100u ^ doubled(once) * 0x01000001u;
}

void fill_table()
{
    for (uint value = local_index(); value < 256u; value += GROUP_THREADS) {
        uint entry = mixed_substitute(value);
        // Each lane starts at another bank.
        for (uint copy = 0u; copy < COPIES; copy++)
            table[value][(value + copy) & (COPIES - 1u)] = entry;
    }
    barrier();
}

uint look_up(uint column, uint row)
{
    return table[column >> 8u * row & 255u][local_index() & (COPIES - 1u)];
}

uint rotate(uint word, uint bits) { return word << bits | word >> (32u - bits); }

// These two make a column from the first row of `a`, the second of `b`, and so on.
uint mixed(uint a, uint b, uint c, uint d)
{
    return look_up(a, 0u) ^ rotate(look_up(b, 1u), 8u) ^ rotate(look_up(c, 2u), 16u) ^
           rotate(look_up(d, 3u), 24u);
}

uint substituted(uint a, uint b, uint c, uint d)
{
    return (look_up(a, 0u) >> 8 & 0xffu) | (look_up(b, 1u) & 0xff00u) | (look_up(c, 2u) & 0xff0000u) |
           (look_up(d, 3u) << 8 & 0xff000000u);
}

uvec4 added(uvec4 a, uvec4 b) { return uvec4(a.x ^ b.x, a.y ^ b.y, a.z ^ b.z, a.w ^ b.w); }

uvec4 usual_round(uvec4 s)
{
    return uvec4(mixed(s.x, s.y, s.z, s.w), mixed(s.y, s.z, s.w, s.x), mixed(s.z, s.w, s.x, s.y),
                 mixed(s.w, s.x, s.y, s.z));
}

uvec4 last_round(uvec4 s)
{
    return uvec4(substituted(s.x, s.y, s.z, s.w), substituted(s.y, s.z, s.w, s.x),
                 substituted(s.z, s.w, s.x, s.y), substituted(s.w, s.x, s.y, s.z));
}

void expand_key(INOUT_ARRAY(uvec4, keys, ROUNDS + 1), uvec4 key)
{
    uint constant = 1u;
    keys[0] = key;
    UNROLL for (int i = 1; i <= ROUNDS; i++) {
        key.x ^= rotate(substituted(key.w, key.w, key.w, key.w), 24u) ^ constant;
        key.y ^= key.x;
        key.z ^= key.y;
        key.w ^= key.z;
        keys[i] = key;
        constant = doubled(constant);
    }
}

#if ALIGNED
#define load_block load_u32x4
#define store_block store_u32x4
#else
uint load_word(gpu_address at)
{
    return load_u8(at, 0ul) | load_u8(at, 1ul) << 8 | load_u8(at, 2ul) << 16 | load_u8(at, 3ul) << 24;
}

uvec4 load_block(gpu_address base, uint64_t index)
{
    gpu_address at = base + 16ul * index;
    return uvec4(load_word(at), load_word(at + 4ul), load_word(at + 8ul), load_word(at + 12ul));
}

void store_block(gpu_address base, uint64_t index, uvec4 block)
{
    uint words[4] = {block.x, block.y, block.z, block.w};
    UNROLL for (int i = 0; i < 16; i++)
        store_u8(base + 16ul * index, uint64_t(i), words[i >> 2] >> 8 * (i & 3) & 255u);
}
#endif

void main()
{
    fill_table();
    uvec4 keys[ROUNDS + 1];
#if !KEY_EACH
    expand_key(keys, load_block(params.key, 0ul));
#endif
    uint64_t first = uint64_t(group_id().x) * params.turns * GROUP_THREADS;
    uint count = uint(min(params.blocks - first, uint64_t(params.turns * GROUP_THREADS)));
    for (uint at = local_index(); at < count; at += GROUP_THREADS) {
        uvec4 block = load_block(params.data, first + at);
#if KEY_EACH
        expand_key(keys, load_block(params.key, first + at));
#endif
        uvec4 state = added(block, keys[0]);
        UNROLL for (int i = 1; i < ROUNDS; i++)
            state = added(usual_round(state), keys[i]);
        store_block(params.results, first + at, added(added(last_round(state), keys[ROUNDS]), block));
    }
}
