// How the sorting kernels reach rows, whose elements are neighbours. SOURCE_BYTES, TARGET_BYTES and
// INDEX_BYTES are the sizes of an element that is read, one that is written, and its place in the
// input; an output of size 0 is not wanted. A PLACE can count the elements of a row.

#if PLACE_BYTES == 8
#define PLACE uint64_t
#define load_place load_u64
#else
#define PLACE uint
#define load_place load_u32
#endif
#define THREADS int(GROUP_THREADS)
#define ADVANCED(base, count, size) ((base) + uint64_t(count) * uint64_t(size))

KEY load_source(gpu_address base, uint64_t index)
{
#if SOURCE_BYTES == 8
    return KEY(load_u64(base, index));
#elif SOURCE_BYTES == 4
    return load_u32(base, index);
#else
    return load_u16(base, index);
#endif
}

void store_sized(gpu_address base, uint64_t index, uint64_t bits, int size)
{
    if (size == 8)
        store_u64(base, index, bits);
    else if (size == 4)
        store_u32(base, index, uint(bits));
    else if (size == 2)
        store_u16(base, index, uint(bits));
}
