#include "inject.h"

#include <pthread.h>
#include <search.h>

/* The library plans on several threads. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    fault_kind kind;
    size_t chance, chances;
    const char *place;
} fault;
static atomic_bool is_watching;
static void *watched_blocks; /* A tree of tsearch()'s, whose own memory is not wrapped. */
static atomic_long host_blocks, driver_objects, news_left = -1;

void plan_fault(fault_kind kind, size_t chance)
{
    pthread_mutex_lock(&lock);
    fault.kind = kind;
    fault.chance = chance;
    fault.chances = 0;
    fault.place = NULL;
    pthread_mutex_unlock(&lock);
}

static void end_faults(void *unused)
{
    watch_library(false);
    plan_fault(NO_FAULT, 0);
    fail_new_after(-1);
}

void begin_injecting(void)
{
    hook_vulkan();
    hook_cuda();
    after_test(end_faults, NULL);
}

void watch_library(bool watching)
{
    is_watching = watching;
}

size_t chances_so_far(void)
{
    return fault.chances;
}

const char *fault_place(void)
{
    return fault.place;
}

fault_kind fault_at(const char *function, unsigned role)
{
    /* Without the lock, which would hide races from ThreadSanitizer. */
    if (fault.kind == NO_FAULT)
        return NO_FAULT;
    pthread_mutex_lock(&lock);
    bool is_loss = fault.kind == DEVICE_IS_LOST;
    bool applies = is_loss ? role & MAY_LOSE : role & MAY_RUN_OUT && is_watching;
    bool strikes = applies && fault.place && fault.kind != ONE_FAILS;
    if (applies && is_watching && fault.chances++ == fault.chance) {
        fault.place = function;
        strikes = true;
    }
    pthread_mutex_unlock(&lock);
    return strikes ? fault.kind : NO_FAULT;
}

void enter_in_books(unsigned role)
{
    driver_objects += role & MAKES ? 1 : role & DESTROYS ? -1 : 0;
}

holdings holdings_now(void)
{
    return (holdings){host_blocks, driver_objects};
}

void check_nothing_leaked(holdings before)
{
    holdings now = holdings_now();
    CHECK(now.host_blocks == before.host_blocks && now.driver_objects == before.driver_objects,
          "%ld blocks of host memory and %ld of the driver's objects have leaked",
          now.host_blocks - before.host_blocks, now.driver_objects - before.driver_objects);
}

static int by_address(const void *one, const void *other)
{
    return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

static void *remember(void *block, bool is_watched)
{
    if (block && is_watched) {
        pthread_mutex_lock(&lock);
        host_blocks += tsearch(block, &watched_blocks, by_address) != NULL;
        pthread_mutex_unlock(&lock);
    }
    return block;
}

static bool forget(void *block)
{
    if (!atomic_load_explicit(&host_blocks, memory_order_relaxed))
        return false;
    pthread_mutex_lock(&lock);
    bool was_watched = tdelete(block, &watched_blocks, by_address) != NULL;
    host_blocks -= was_watched;
    pthread_mutex_unlock(&lock);
    return was_watched;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);

void *__wrap_malloc(size_t size)
{
    return fault_at("malloc", MAY_RUN_OUT) ? NULL : remember(__real_malloc(size), is_watching);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fault_at("calloc", MAY_RUN_OUT) ? NULL
                                           : remember(__real_calloc(count, size), is_watching);
}

void *__wrap_realloc(void *block, size_t size)
{
    if (fault_at("realloc", MAY_RUN_OUT))
        return NULL;
    bool is_watched = block ? forget(block) : is_watching;
    return remember(__real_realloc(block, size), is_watched);
}

void __wrap_free(void *block)
{
    forget(block);
    __real_free(block);
}

void fail_new_after(long count)
{
    news_left = count;
}

#if TANDEM_VULKAN
/* operator new(size_t) and std::__throw_bad_alloc(), as the linker knows them. */
void *__real__Znwm(size_t size);
_Noreturn void _ZSt17__throw_bad_allocv(void);

void *__wrap__Znwm(size_t size)
{
    if (atomic_load_explicit(&news_left, memory_order_relaxed) >= 0 && news_left-- == 0)
        _ZSt17__throw_bad_allocv();
    return __real__Znwm(size);
}
#endif
