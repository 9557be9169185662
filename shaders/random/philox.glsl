// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), of the counter {block, offset}.
uvec4 philox(uint64_t key, uint64_t offset, uint64_t block)
{
    uvec4 words = uvec4(uint(block), uint(block >> 32), uint(offset), uint(offset >> 32));
    uint low_key = uint(key), high_key = uint(key >> 32);
    UNROLL for (int turn = 0; turn < 10; turn++) {
        uint64_t of_x = uint64_t(words.x) * 0xd2511f53ul, of_z = uint64_t(words.z) * 0xcd9e8d57ul;
        words = uvec4(uint(of_z >> 32) ^ words.y ^ low_key, uint(of_z),
                      uint(of_x >> 32) ^ words.w ^ high_key, uint(of_x));
        low_key += 0x9e3779b9u;
        high_key += 0xbb67ae85u;
    }
    return words;
}
