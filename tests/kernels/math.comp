// Applies CALL to pairs (x, y). Each row of the buffer holds x, y and the result.

void main()
{
    uint64_t row = 3ul * global_id();
    REAL x = LOAD(params.rows, row), y = LOAD(params.rows, row + 1ul);
    STORE(params.rows, row + 2ul, CALL);
}
