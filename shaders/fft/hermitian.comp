// Makes a half spectrum exactly Hermitian, without changing what numpy.fft.irfftn gives for it.
//
// Only the columns of frequency 0 and n/2 hold both members of a conjugate pair. NumPy's result
// depends on their mean alone, which replaces both. The spectrum is [batch][planes][rows][pitch].

void main()
{
    uint64_t rest = global_id();
    if (rest >= params.count)
        return;
    uint64_t column = rem(rest, params.columns) * params.nyquist;
    rest /= params.columns;
    uint64_t row = rem(rest, params.rows);
    rest /= params.rows;
    uint64_t plane = rem(rest, params.planes);
    uint64_t first_plane = rest - plane;

    uint64_t mirror_row = row == 0ul ? 0ul : params.rows - row;
    uint64_t mirror_plane = plane == 0ul ? 0ul : params.planes - plane;
    uint64_t own = ((first_plane + plane) * params.rows + row) * params.pitch + column;
    uint64_t mirror = ((first_plane + mirror_plane) * params.rows + mirror_row) * params.pitch + column;

    if (own == mirror) {
        STORE(params.spectrum, own, ELEMENT(LOAD(params.spectrum, own).x, 0.0f));
    } else if (own < mirror) {
        ELEMENT a = LOAD(params.spectrum, own) * 0.5f, b = LOAD(params.spectrum, mirror) * 0.5f;
        STORE(params.spectrum, own, ELEMENT(a.x + b.x, a.y - b.y));
        STORE(params.spectrum, mirror, ELEMENT(a.x + b.x, b.y - a.y));
    }
}
