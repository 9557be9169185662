/* Turning libFuzzer's bytes into values, of which most are valid and many lie at an edge. */
#include "fuzz.h"

#include <float.h>
#include <math.h>

#define LARGEST_STRUCT 20000

static const uint8_t *next, *end;
bool lacks_buffers;

void start_drawing(const uint8_t *data, size_t size)
{
    next = data;
    end = data + size;
    lacks_buffers = false;
}

bool more_to_draw(void)
{
    return next < end;
}

uint64_t draw_bytes(int count)
{
    uint64_t value = 0;
    for (int i = 0; i < count && more_to_draw(); i++)
        value |= (uint64_t)*next++ << 8 * i;
    return value;
}

unsigned draw_below(unsigned bound)
{
    return (unsigned)draw_bytes(bound > 256 ? 2 : 1) % bound;
}

bool draw_bool(void)
{
    return draw_below(2);
}

bool rarely(void)
{
    return draw_below(16) == 11;
}

int draw_enum(int last)
{
    unsigned choice = draw_below(256);
    return choice == 251 ? (int)draw_bytes(4) : choice == 252 ? last + 1 : (int)choice % (last + 1);
}

static int64_t draw_smooth(void)
{
    static const int factors[] = {2, 3, 4, 5, 7, 11, 13, 16, 17, 31, 61, 127, 256, 4099};
    uint64_t product = 1;
    for (unsigned left = 1 + draw_below(12); left; left--)
        multiply_within_int64(&product, (uint64_t)DRAW_FROM(factors));
    return (int64_t)product;
}

int64_t draw_length(void)
{
    unsigned choice = draw_below(256);
    if (choice < 128)
        return 1 + choice % 32;
    if (choice < 160)
        return INT64_C(32) << choice % 8;
    if (choice < 180)
        return (int64_t)draw_bytes(2);
    if (choice < 200)
        return draw_smooth();
    if (choice < 240)
        return (int64_t)((UINT64_C(1) << draw_below(64)) + choice % 3 - 1);
    return choice < 246 ? 0 : choice < 248 ? -1 : (int64_t)draw_bytes((int)choice - 247);
}

size_t draw_seldom(void)
{
    return rarely() ? (size_t)draw_length() : 0;
}

double draw_real(void)
{
    static const double usual[] = {1,   0,     0.5,   2,       -1,      1e-5,     10000,    -0.0,
                                   NAN, 1e-40, 1e300, FLT_MAX, DBL_MIN, INFINITY, -INFINITY};
    if (!rarely())
        return DRAW_FROM(usual);
    return draw_bool() ? (double)draw_length()
                       : ldexp((int8_t)draw_bytes(1), (int8_t)draw_bytes(1));
}

void draw_strides(int rank, const int64_t *shape, int64_t strides[GPU_MAX_RANK])
{
    unsigned layout = draw_below(256);
    rank = MIN(rank, GPU_MAX_RANK);
    uint64_t step = 1;
    for (int i = 0; i < rank; i++) {
        int turned = (i + (int)(layout >> 2 & 7)) % rank;
        int axis = layout & 32 ? turned : rank - 1 - turned;
        unsigned change = layout % 4 == 3 ? draw_below(8) : 0;
        step += change == 1 ? (uint64_t)draw_length() : 0;
        strides[axis] = (int64_t)(change == 2 ? 0 - step : step);
        if (change == 3 || change == 4)
            strides[axis] = change == 3 ? 0 : draw_length();
        else
            step *= (uint64_t)MAX(shape[axis], 1);
    }
}

void draw_words(bytes *text, const char *const *words)
{
    unsigned count = 0;
    while (words[count])
        count++;
    bytes_add_text(text, "");
    for (unsigned left = draw_below(64); left && more_to_draw(); left--) {
        unsigned choice = draw_below(count + 2);
        if (choice < count)
            bytes_add_text(text, words[choice]);
        else if (choice == count)
            bytes_print(text, "%" PRId64, draw_length());
        else
            bytes_add(text, &(uint8_t){(uint8_t)draw_bytes(1)}, 1);
    }
}

void draw_edits(bytes *file)
{
    for (unsigned left = draw_below(4) == 3 ? 1 + draw_below(4) : 0; left && file->size; left--) {
        size_t at = draw_bytes(2) % file->size, size = 1u << draw_below(4);
        size = MIN(size, file->size - at);
        switch (draw_below(6)) {
        case 0:
            file->data[at] = (char)(file->data[at] ^ 1 << draw_below(8));
            break;
        case 1:
            memcpy(file->data + at, &(int64_t){draw_length()}, size);
            break;
        case 2:
            bytes_extend(file, size);
            memmove(file->data + at + size, file->data + at, file->size - size - at);
            memcpy(file->data + at, &(uint64_t){draw_bytes((int)size)}, size);
            break;
        case 3:
            file->size -= size;
            memmove(file->data + at, file->data + at + size, file->size - at);
            break;
        case 4:
            bytes_add(file, &(uint64_t){draw_bytes((int)size)}, size);
            break;
        default:
            file->size = at;
        }
        file->data[file->size] = '\0';
    }
}

void *draw_sized(const void *original)
{
    size_t size = *(const size_t *)original, claimed = size;
    unsigned choice = draw_below(64);
    if (choice >= 61)
        claimed = choice == 61 ? (size_t)draw_length() : draw_below((unsigned)size + 24);
    size_t room = claimed > LARGEST_STRUCT ? size : MAX(claimed, sizeof claimed);
    unsigned char *copy = memcpy(new_memory(room), original, MIN(size, room));
    if (room > size)
        copy[room - 1] = draw_bool();
    if (claimed != size)
        trace("struct_size %zu, of %zu", claimed, size);
    return memcpy(copy, &claimed, sizeof claimed);
}

gpu_location draw_place(gpu_device *device, tensor_span span, size_t alignment)
{
    unsigned choice = draw_below(256);
    size_t slack = choice % 4 == 3 ? alignment * (choice >> 2 & 7) : 0;
    gpu_location place = {NULL, span.before + slack};
    size_t size = place.offset + span.after;
    if (choice == 252)
        place.offset = (size_t)draw_length();
    if (choice == 253)
        size--;
    if (choice == 254 || gpu_buffer_alloc(device, size, &place.buffer) != GPU_OK)
        lacks_buffers = true;
    keep(object_release, place.buffer);
    trace("offset %zu in %zu bytes%s", place.offset, size, place.buffer ? "" : ", with no buffer");
    return place;
}

gpu_location draw_place_for(gpu_device *device, const gpu_tensor *view)
{
    tensor_span span;
    if (tensor_measure(view, "", &span) != GPU_OK)
        span = (tensor_span){0};
    return draw_place(device, span, gpu_dtype_size(view->dtype));
}
