// Walks two strided views in step, and copies, casts, rolls or scales each element. Axis 0 is the
// fastest.
//
// INDEX is a type that holds the element count; ELEMENT, LOAD and STORE move one element.
// ROLL shifts the axes of params.roll_axes by half their length. SCALE_BITS is 32 or 64 to scale.
// A cast reads with LOAD_PART and converts to PART; COMPLEX_SIDES is 1 if only the target is complex.

ELEMENT fetch(gpu_address base, int64_t index)
{
#ifndef PART
    return LOAD(base, index);
#elif COMPLEX_SIDES == 0
    return PART(LOAD_PART(base, index));
#elif COMPLEX_SIDES == 1
    return ELEMENT(PART(LOAD_PART(base, index)), PART(0));
#else
    return ELEMENT(PART(LOAD_PART(base, 2l * index)), PART(LOAD_PART(base, 2l * index + 1l)));
#endif
}

void main()
{
    INDEX first = INDEX(group_id().x) * (ITEMS * GROUP_THREADS) + local_index();
    ELEMENT values[ITEMS];
    int64_t targets[ITEMS];

    // All loads come before any store, so that they are in flight together.
    UNROLL for (uint item = 0u; item < ITEMS; item++) {
        INDEX rest = min(first + item * GROUP_THREADS, INDEX(params.count - 1ul));
        int64_t target = 0l, source = 0l;
        for (uint axis = 0u; axis < params.rank; axis++) {
            INDEX size = INDEX(params.shape[axis]), at = rest;
            if (axis + 1u < params.rank) {
                rest /= size;
                at -= rest * size;
            }
            target += int64_t(at) * params.target_strides[axis];
#if ROLL
            if (((params.roll_axes >> axis) & 1u) != 0u) {
                at += (size + params.roll_rounding) / 2u;
                at -= at >= size ? size : INDEX(0);
            }
#endif
            source += int64_t(at) * params.source_strides[axis];
        }
        targets[item] = target;
        if (first + item * GROUP_THREADS < params.count)
            values[item] = fetch(params.source, source);
    }

    UNROLL for (uint item = 0u; item < ITEMS; item++) {
        if (first + item * GROUP_THREADS < params.count) {
#if SCALE_BITS == 32
            values[item] *= f32_from_bits(uint(params.factor_bits));
#elif SCALE_BITS == 64
            values[item] *= f64_from_bits(params.factor_bits);
#endif
            STORE(params.target, targets[item], values[item]);
        }
    }
}
