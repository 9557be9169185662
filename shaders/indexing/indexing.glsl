// The indexing family.

KERNEL(one_hot)
{
    if (column == 0 && uint64_t(int64_t(label)) >= uint64_t(classes))
        REPORT_INDEX(label);
    if (int64_t(label) == int64_t(column)) {
#if ELEMENT_BYTES == 8
        y = uvec2(uint(one), uint(one >> 32));
#else
        y = uint(one);
#endif
    }
}
