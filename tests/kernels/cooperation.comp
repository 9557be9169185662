// Shared memory, subgroups and atomics. Thread t of the grid contributes t + 1 to each total.

shared uint partial_sums[GROUP_THREADS];
shared uint group_total;
shared int group_least;

bool ballot_agrees(uint own)
{
    bool vote = rem(own, 3u) == 0u;
    uvec4 votes = subgroup_ballot(vote);
    uint lane = subgroup_lane();
    uint word = lane < 32u ? votes.x : lane < 64u ? votes.y : lane < 96u ? votes.z : votes.w;
    uint count = bit_count(votes.x) + bit_count(votes.y) + bit_count(votes.z) + bit_count(votes.w);
    return count == subgroup_add(uint(vote)) && ((word >> (lane & 31u)) & 1u) == uint(vote);
}

bool width_agrees()
{
#if SUBGROUP_LANES
    return subgroup_add(1) == SUBGROUP_LANES && subgroup_size() == uint(SUBGROUP_LANES);
#else
    return HAS_SUBGROUPS == 1;
#endif
}

void main()
{
    uint own = uint(global_id()) + 1u;
    if (local_index() == 0u) {
        group_total = 0u;
        group_least = 0;
    }
    barrier();
    shared_atomic_add(group_total, own);
    shared_atomic_min(group_least, -int(own));

    uint sum = subgroup_add(own), least = subgroup_min(own), most = subgroup_max(own);
    float real_sum = subgroup_add(float(own));
    uint leader = subgroup_shuffle(own, 0u);
    bool votes_agree = subgroup_any(own == most) && subgroup_all(own >= least) && !subgroup_any(own > most);
    bool ballot_holds = ballot_agrees(own), width_holds = width_agrees();
    bool agrees = votes_agree && real_sum == float(sum) && leader >= least && leader <= most &&
                  subgroup_lane() < subgroup_size() && (subgroup_lane() != 0u || leader == own) &&
                  ballot_holds && width_holds;
    if (subgroup_lane() == 0u)
        partial_sums[subgroup_index()] = sum;
    barrier();

    if (local_index() == 0u) {
        uint total = 0u;
        for (uint i = 0u; i < subgroup_count(); i++)
            total += partial_sums[i];
        atomic_add_u32(params.totals, 0ul, total);
        atomic_add_u32(params.totals, 1ul, group_total);
        atomic_min_i32(params.totals, 2ul, group_least);
    }
    atomic_add_u32(params.totals, 3ul, agrees ? own : 0u);
    atomic_max_u32(params.totals, 4ul, own);
    atomic_add_f32(params.totals, 5ul, float(own));
    atomic_or_u32(params.totals, 6ul, own == 1u ? 1u : 2u);
    if (atomic_cas_u32(params.totals, 7ul, 0u, own) == 0u)
        atomic_add_u32(params.totals, 8ul, 1u);
#if HAS_ATOMIC64
    atomic_add_u64(params.totals, 5ul, uint64_t(own) << 32);
#if HAS_F64
    atomic_add_f64(params.totals, 6ul, double(own));
#endif
#endif
}
