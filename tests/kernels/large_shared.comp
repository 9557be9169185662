// Reverses WORDS words through shared memory, adding 1 to each.

LARGE_SHARED(int, words, WORDS);

void main()
{
    for (uint i = local_index(); i < WORDS; i += GROUP_THREADS)
        words[i] = load_fixed_i32(params.source, i);
    barrier();
    for (uint i = local_index(); i < WORDS; i += GROUP_THREADS)
        store_i32(params.target, i, words[WORDS - 1u - i] + 1);
}
