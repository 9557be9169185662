// Follows the prelude, and makes subgroups of TANDEM_WIDE_LANES out of shared memory. That needs
// barriers, so it serves only kernels whose whole group takes part in each operation.
#if HAS_SUBGROUPS
shared uint wide_words[GROUP_THREADS];

uint wide_size() { return TANDEM_WIDE_LANES; }
uint wide_lane() { return local_index() % TANDEM_WIDE_LANES; }
uint wide_index() { return local_index() / TANDEM_WIDE_LANES; }
uint wide_count() { return (GROUP_THREADS + TANDEM_WIDE_LANES - 1u) / TANDEM_WIDE_LANES; }
uint wide_first() { return local_index() - wide_lane(); }
uint wide_end() { return min(wide_first() + TANDEM_WIDE_LANES, GROUP_THREADS); }

void wide_post(uint word)
{
    barrier();
    wide_words[local_index()] = word;
    barrier();
}

uint wide_shuffle(uint value, uint lane)
{
    wide_post(value);
    return wide_first() + lane < wide_end() ? wide_words[wide_first() + lane] : 0xdeadbeefu;
}
int wide_shuffle(int value, uint lane) { return int(wide_shuffle(uint(value), lane)); }
float wide_shuffle(float value, uint lane) { return f32_from_bits(wide_shuffle(f32_bits(value), lane)); }

uint wide_add(uint value)
{
    wide_post(value);
    uint sum = 0u;
    for (uint thread = wide_first(); thread < wide_end(); thread++)
        sum += wide_words[thread];
    return sum;
}
int wide_add(int value) { return int(wide_add(uint(value))); }

uvec4 wide_ballot(bool vote)
{
    wide_post(vote ? 1u << (wide_lane() % 32u) : 0u);
    uvec4 votes = uvec4(0u);
    for (uint thread = wide_first(); thread < wide_end(); thread++)
        votes[(thread - wide_first()) / 32u] |= wide_words[thread];
    return votes;
}

// The ops only ask in order to skip work that would change nothing. The whole group must go one way.
bool wide_any(bool vote) { return true; }

#undef subgroup_any
#undef subgroup_all
#undef subgroup_ballot
#undef subgroup_add
#undef subgroup_min
#undef subgroup_max
#undef subgroup_shuffle
#define subgroup_size wide_size
#define subgroup_lane wide_lane
#define subgroup_index wide_index
#define subgroup_count wide_count
#define subgroup_any wide_any
#define subgroup_ballot wide_ballot
#define subgroup_add wide_add
#define subgroup_shuffle wide_shuffle
#endif
