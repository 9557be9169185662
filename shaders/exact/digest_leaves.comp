// The SHA-256 (FIPS 180-4) of each leaf of `data`, one to a thread. There are `size` bytes, or if
// `record_bytes` is not 0, as many records as the word at `record_count` says.

#define LEAF_BYTES 1024
#define BLOCK_BYTES 64
#define LENGTH_BYTES 8

const uint round_constants[64] = {
    0x428a2f98u, 0x71374491u, 0xb5c0fbcfu, 0xe9b5dba5u, 0x3956c25bu, 0x59f111f1u, 0x923f82a4u, 0xab1c5ed5u,
    0xd807aa98u, 0x12835b01u, 0x243185beu, 0x550c7dc3u, 0x72be5d74u, 0x80deb1feu, 0x9bdc06a7u, 0xc19bf174u,
    0xe49b69c1u, 0xefbe4786u, 0x0fc19dc6u, 0x240ca1ccu, 0x2de92c6fu, 0x4a7484aau, 0x5cb0a9dcu, 0x76f988dau,
    0x983e5152u, 0xa831c66du, 0xb00327c8u, 0xbf597fc7u, 0xc6e00bf3u, 0xd5a79147u, 0x06ca6351u, 0x14292967u,
    0x27b70a85u, 0x2e1b2138u, 0x4d2c6dfcu, 0x53380d13u, 0x650a7354u, 0x766a0abbu, 0x81c2c92eu, 0x92722c85u,
    0xa2bfe8a1u, 0xa81a664bu, 0xc24b8b70u, 0xc76c51a3u, 0xd192e819u, 0xd6990624u, 0xf40e3585u, 0x106aa070u,
    0x19a4c116u, 0x1e376c08u, 0x2748774cu, 0x34b0bcb5u, 0x391c0cb3u, 0x4ed8aa4au, 0x5b9cca4fu, 0x682e6ff3u,
    0x748f82eeu, 0x78a5636fu, 0x84c87814u, 0x8cc70208u, 0x90befffau, 0xa4506cebu, 0xbef9a3f7u, 0xc67178f2u};

uint rotate(uint word, uint bits) { return word >> bits | word << (32u - bits); }

uint swap_bytes(uint word)
{
    return (rotate(word, 8u) & 0xff00ff00u) | (rotate(word, 24u) & 0x00ff00ffu);
}

uvec4 swap_each(uvec4 v)
{
    return uvec4(swap_bytes(v.x), swap_bytes(v.y), swap_bytes(v.z), swap_bytes(v.w));
}

// The schedule is a ring of its last 16 words, and the state one that turns in place of moving.
void take_block(INOUT_ARRAY(uint, state, 8), INOUT_ARRAY(uint, words, 16))
{
    uint ring[8];
    UNROLL for (int i = 0; i < 8; i++)
        ring[i] = state[i];
    UNROLL for (int i = 0; i < 64; i++) {
        if (i >= 16) {
            uint early = words[(i + 1) & 15], late = words[(i + 14) & 15];
            words[i & 15] += (rotate(early, 7u) ^ rotate(early, 18u) ^ early >> 3) + words[(i + 9) & 15] +
                             (rotate(late, 17u) ^ rotate(late, 19u) ^ late >> 10);
        }
#define HELD(place) ring[(64 + (place) - i) & 7]
        uint a = HELD(0), b = HELD(1), c = HELD(2), e = HELD(4), f = HELD(5), g = HELD(6);
        uint sum = HELD(7) + round_constants[i] + words[i & 15] + ((e & f) ^ (~e & g)) +
                   (rotate(e, 6u) ^ rotate(e, 11u) ^ rotate(e, 25u));
        HELD(3) += sum;
        HELD(7) = sum + (rotate(a, 2u) ^ rotate(a, 13u) ^ rotate(a, 22u)) + ((a & b) ^ (a & c) ^ (b & c));
    }
    UNROLL for (int i = 0; i < 8; i++)
        state[i] += ring[i];
}

void load_whole_block(INOUT_ARRAY(uint, words, 16), gpu_address block)
{
    UNROLL for (int i = 0; i < 4; i++) {
        uvec4 four = swap_each(load_fixed_u32x4(block, uint64_t(i)));
        words[4 * i] = four.x;
        words[4 * i + 1] = four.y;
        words[4 * i + 2] = four.z;
        words[4 * i + 3] = four.w;
    }
}

// Reads no byte past the `left` that the leaf has, and marks its end. Each word is shifted in, as an
// index that varies would take the array out of registers.
void load_block_by_bytes(INOUT_ARRAY(uint, words, 16), gpu_address block, int left)
{
    for (int first = 0; first < BLOCK_BYTES; first += 4) {
        uint word = 0u;
        UNROLL for (int i = 0; i < 4; i++) {
            int at = first + i;
            uint stored = load_u8(block, uint64_t(uint(min(at, left - 1))));
            word = word << 8 | (at < left ? stored : at == left ? 0x80u : 0u);
        }
        UNROLL for (int i = 0; i < 15; i++)
            words[i] = words[i + 1];
        words[15] = word;
    }
}

void main()
{
    uint64_t leaf = global_id(), size = params.size, first = leaf * LEAF_BYTES;
    if (params.record_bytes != 0u)
        size = uint64_t(load_u32(params.record_count, 0ul)) * params.record_bytes;
    if (first >= size)
        return;
    int leaf_bytes = int(min(size - first, uint64_t(LEAF_BYTES)));
    bool is_aligned = (params.data & 15ul) == 0ul;

    uint state[8] = {0x6a09e667u, 0xbb67ae85u, 0x3c6ef372u, 0xa54ff53au,
                     0x510e527fu, 0x9b05688cu, 0x1f83d9abu, 0x5be0cd19u};
    gpu_address block = params.data + first;
    for (int left = leaf_bytes; left >= -LENGTH_BYTES; left -= BLOCK_BYTES) {
        uint words[16];
        UNROLL for (int i = 0; i < 16; i++)
            words[i] = i == 0 && left == 0 ? 0x80000000u : 0u;
        if (left >= BLOCK_BYTES && is_aligned)
            load_whole_block(words, block);
        else if (left > 0)
            load_block_by_bytes(words, block, left);
        if (left < BLOCK_BYTES - LENGTH_BYTES)
            words[15] = 8u * uint(leaf_bytes);
        take_block(state, words);
        block += uint64_t(BLOCK_BYTES);
    }
    store_u32x4(params.leaves, 2ul * leaf, swap_each(uvec4(state[0], state[1], state[2], state[3])));
    store_u32x4(params.leaves, 2ul * leaf + 1ul, swap_each(uvec4(state[4], state[5], state[6], state[7])));
}
