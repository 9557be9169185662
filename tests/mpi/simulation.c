#include "simulation.h"

#include <math.h>

job job_of(const fft_mpi_params *each, int count)
{
    job made = {count, must_allocate((size_t)count * sizeof(holding)),
                must_allocate((size_t)count * sizeof(problem))};
    for (int i = 0; i < count; i++) {
        made.problems[i] = (problem){.me = i, .processes = count, .holdings = made.holdings};
        OK(read_problem(&each[i], &made.problems[i]));
        made.holdings[i] = made.problems[i].mine;
    }
    OK(check_no_overlap(&made.problems[count - 1]));
    OK(check_no_holes(&made.problems[0]));
    OK(find_route(&made.problems[0], &made.way));
    return made;
}

void job_free(job *planned)
{
    route_free(&planned->way);
    free(planned->holdings);
    free(planned->problems);
}

footprint footprint_of(const job *planned, int process, int chunks)
{
    footprint needs = {.pinned = true};
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        schedule list;
        OK(make_schedule(&planned->problems[process], &planned->way, direction, chunks, &list));
        footprint_add(&needs, &list);
        schedule_free(&list);
    }
    return needs;
}

int chunks_of(const job *planned, int stride)
{
    for (int chunks = 1;; chunks = more_chunks(chunks)) {
        bool enough = true;
        for (int i = 0; i < planned->count && enough; i += stride) {
            const problem *stated = &planned->problems[i];
            footprint needs = footprint_of(planned, i, chunks);
            enough = has_enough_chunks(stated, &needs, scratch_allowance(stated), chunks);
        }
        if (enough)
            return chunks;
    }
}

typedef struct process {
    const problem *stated;
    schedule list;
    char *memories[MEMORIES];
    size_t sizes[MEMORIES];
    /* For each byte, what each lane has done to it in this stage. */
    uint8_t *marks[MEMORIES];
    size_t next, end; /* Chunks. */
    bool produced;
    bool *passed; /* By message. */
} process;

enum {
    READ = 1,
    WRITTEN = 2,
    MARK_BITS = 2
};

static char *element(process *one, const view *array, size_t index, flow lane, int how)
{
    size_t offset = element_offset(&array->tensor, index),
           size = gpu_dtype_size(array->tensor.dtype);
    CHECK(offset % size == 0 && offset + size <= one->sizes[array->where],
          "memory %d has %zu bytes, and no element at %zu", array->where, one->sizes[array->where],
          offset);
    for (uint8_t *mark = one->marks[array->where] + offset; size--; mark++) {
        int other = *mark >> MARK_BITS * !lane & (READ | WRITTEN);
        CHECK(!other || (other | how) == READ, "the lanes race in memory %d", array->where);
        *mark |= (uint8_t)(how << MARK_BITS * lane);
    }
    return one->memories[array->where] + offset;
}

static size_t count_of(const view *array)
{
    size_t count = 1;
    for (int axis = 0; axis < array->tensor.rank; axis++)
        count *= (size_t)array->tensor.shape[axis];
    return count;
}

static void run_step(process *one, const step *it, flow lane, fft_direction direction)
{
    exact *values = must_allocate(count_of(&it->from) * sizeof *values);
    bool spoils =
        it->axes && (it->from.where != MEMORY_INPUT || one->stated->params.may_overwrite_input);
    for (size_t i = 0; i < count_of(&it->from); i++) {
        char *at = element(one, &it->from, i, lane, spoils ? WRITTEN : READ);
        values[i] = load_value(at, it->from.tensor.dtype);
        if (spoils)
            store_value(at, it->from.tensor.dtype, NAN);
    }
    if (it->axes) {
        const gpu_tensor *signal = direction == FFT_FORWARD ? &it->from.tensor : &it->to.tensor;
        exact *result = fftw_transform(values, AXES, signal->shape, it->axes,
                                       it->from.tensor.dtype != it->to.tensor.dtype, direction,
                                       one->stated->task.norm);
        free(values);
        values = result;
    }
    CHECK(it->to.where != MEMORY_INPUT || one->stated->params.may_overwrite_input,
          "the input is written");
    for (size_t i = 0; i < count_of(&it->to); i++)
        store_value(element(one, &it->to, i, lane, WRITTEN), it->to.tensor.dtype, values[i]);
    free(values);
}

static const chunk *present_chunk(const process *one)
{
    return &ITEMS(one->list.chunks, chunk)[one->next];
}

static void run_steps(process *one, flow lane, fft_direction direction)
{
    span steps = present_chunk(one)->steps[lane];
    for (size_t i = steps.first; i < steps.end; i++)
        run_step(one, &ITEMS(one->list.steps, step)[i], lane, direction);
}

/* As the strictest MPI would: only while both ends wait for it. */
static bool pass_message(process *from, size_t sent, process *to)
{
    const message *leaving = &ITEMS(from->list.messages, message)[sent];
    span waiting = to->produced ? present_chunk(to)->messages[RECEIVED] : (span){0};
    for (size_t i = waiting.first; i < waiting.end; i++) {
        const message *coming = &ITEMS(to->list.messages, message)[i];
        if (coming->peer != from->stated->me || to->passed[i])
            continue;
        CHECK(coming->size == leaving->size, "%zu bytes are sent, and %zu awaited", leaving->size,
              coming->size);
        memcpy(to->memories[MEMORY_RECEIVED] + coming->offset,
               from->memories[MEMORY_SENT] + leaving->offset, coming->size);
        from->passed[sent] = to->passed[i] = true;
        return true;
    }
    return false;
}

static bool advance(process *all, process *one, fft_direction direction)
{
    bool moved = !one->produced, finished = true;
    if (!one->produced)
        run_steps(one, SENT, direction);
    one->produced = true;
    for (flow going = SENT; going < FLOWS; going++) {
        span messages = present_chunk(one)->messages[going];
        for (size_t i = messages.first; i < messages.end; i++) {
            if (going == SENT && !one->passed[i])
                moved |= pass_message(one, i, &all[ITEMS(one->list.messages, message)[i].peer]);
            finished &= one->passed[i];
        }
    }
    if (finished) {
        run_steps(one, RECEIVED, direction);
        one->next++;
        one->produced = false;
    }
    return moved || finished;
}

static void run_stage(process *all, int count, int index, fft_direction direction)
{
    for (process *one = all; one < all + count; one++) {
        span chunks = index < one->list.stage_count ? one->list.stages[index] : (span){0};
        one->next = chunks.first;
        one->end = chunks.end;
        for (memory where = 0; where < MEMORIES; where++)
            memset(one->marks[where], 0, one->sizes[where]);
    }
    for (bool waiting = true; waiting;) {
        bool moved = waiting = false;
        for (process *one = all; one < all + count; one++) {
            moved |= one->next < one->end && advance(all, one, direction);
            waiting |= one->next < one->end;
        }
        CHECK(moved || !waiting, "a deadlock in stage %d", index);
    }
}

static process start_process(const job *planned, int index, fft_direction direction, int chunks,
                             const answer *known)
{
    process one = {&planned->problems[index]};
    const fft_mpi_params *params = &one.stated->params;
    footprint needs = {0};
    OK(make_schedule(one.stated, &planned->way, direction, chunks, &one.list));
    footprint_add(&needs, &one.list);
    local_array input = local_array_of(params, direction == FFT_INVERSE);
    size_t output = local_array_of(params, direction == FFT_FORWARD).bytes;
    one.sizes[MEMORY_INPUT] = params->in_place ? 0 : input.bytes;
    one.sizes[MEMORY_OUTPUT] = params->in_place ? MAX(input.bytes, output) : output;
    one.sizes[MEMORY_WORK] = needs.work_bytes;
    one.sizes[MEMORY_SENT] = needs.chunk_bytes[SENT];
    one.sizes[MEMORY_RECEIVED] = needs.chunk_bytes[RECEIVED];
    for (memory where = 0; where < MEMORIES; where++) {
        one.memories[where] = memset(must_allocate(one.sizes[where]), 0xff, one.sizes[where]);
        one.marks[where] = must_allocate(one.sizes[where]);
    }
    one.passed = must_allocate(ITEM_COUNT(one.list.messages, message));
    scatter(&input, known->input, one.memories[params->in_place ? MEMORY_OUTPUT : MEMORY_INPUT]);
    return one;
}

void simulate(const job *planned, fft_direction direction, int chunks)
{
    const fft_mpi_params *first = &planned->problems[0].params;
    answer known = answer_of(first, direction);
    process *all = must_allocate((size_t)planned->count * sizeof *all);
    for (int i = 0; i < planned->count; i++)
        all[i] = start_process(planned, i, direction, chunks, &known);
    for (int index = 0; index < MAX_STAGES; index++)
        run_stage(all, planned->count, index, direction);
    long double error = 0;
    for (process *one = all; one < all + planned->count; one++) {
        local_array output = local_array_of(&one->stated->params, direction == FFT_FORWARD);
        error += squared_error(&output, known.output, one->memories[MEMORY_OUTPUT]) /
                 (long double)output.whole_count;
        for (memory where = 0; where < MEMORIES; where++) {
            free(one->memories[where]);
            free(one->marks[where]);
        }
        free(one->passed);
        schedule_free(&one->list);
    }
    error = sqrtl(error / known.mean_power);
    CHECK(error <= (is_double(first) ? 1e-15 : 4e-7), "the error is %Lg", error);
    free(all);
    answer_free(&known);
}
