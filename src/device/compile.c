#include "device/compile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Compilers recurse deeply, and some systems give a new thread little stack. */
enum { STACK_BYTES = 16 << 20 };

/* It has its own copy of the program and its own hold on the GPU, as it may outlive the caller's.
 */
typedef struct compilation {
    qb_arena arena;
    qb_gpu_hold *hold;
    qb_gpu_program program;
    /* The first of the compiler's thread and the caller to be done sets this. The second frees all.
     */
    atomic_bool one_is_done;

    qb_gpu_kernel *kernel;
    size_t resident_groups;
    qb_status status;
    char cause[QB_MESSAGE_BYTES];
} compilation;

/* The compilations that callers have left, and the process that they run in. */
static atomic_size_t abandoned;
static _Atomic pid_t abandoning_process;

/* A compiler that is still running would crash when its library's exit handlers run. */
static void await_abandoned(void) {
    while (abandoned && getpid() == abandoning_process)
        qb_nap();
}

static void free_compilation(compilation *self) {
    self->hold->driver->discard(self->hold->gpu, self->kernel);
    qb_gpu_let_go(self->hold);
    qb_arena_free(&self->arena);
}

static void *run_compiler(void *context) {
    compilation *self = context;
    self->status = self->hold->driver->build(self->hold->gpu, &self->program, (qb_span){0},
                                             &self->kernel, &self->resident_groups);
    memcpy(self->cause, qb_last_error(), sizeof self->cause);
    if (atomic_exchange(&self->one_is_done, true)) {
        free_compilation(self);
        abandoned--;
    }
    return NULL;
}

static const char *copy_of(const char *text, qb_arena *arena) {
    char *copy = qb_arena_take(arena, strlen(text) + 1, 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static bool start(compilation *self, pthread_t *thread) {
    self->program.defines = copy_of(self->program.defines, &self->arena);
    self->program.source = copy_of(self->program.source, &self->arena);
    pthread_attr_t attributes;
    if (!self->program.defines || !self->program.source || pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const bool started = pthread_create(thread, &attributes, run_compiler, self) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

/* Returns false if the compiler has finished in the meantime. */
static bool abandon(compilation *self, pthread_t thread) {
    if (atomic_exchange(&abandoning_process, getpid()) != getpid())
        abandoned = 0;
    abandoned++;
    if (atomic_exchange(&self->one_is_done, true)) {
        abandoned--;
        return false;
    }
    pthread_detach(thread);
    /* Handlers run from the newest back, so this one comes before any that the compiler has set. */
    (void)atexit(await_abandoned);
    return true;
}

qb_status qb_compile(const qb_device *device, const qb_gpu_program *program, qb_gpu_kernel **kernel,
                     size_t *resident_groups) {
    compilation *self;
    pthread_t thread;
    QB_NEW(self);
    self->hold = qb_gpu_hold_again(device->hold);
    self->program = *program;
    if (!qb_can_be_cancelled() || !start(self, &thread)) {
        free_compilation(self);
        return device->driver->build(device->gpu, program, (qb_span){0}, kernel, resident_groups);
    }
    qb_status status = QB_OK;
    while (!self->one_is_done && (status = qb_poll()) == QB_OK)
        qb_nap();
    if (status != QB_OK && abandon(self, thread))
        return status;
    pthread_join(thread, NULL);
    if (status == QB_OK && self->status != QB_OK)
        status = QB_FAIL(self->status, "%s", self->cause);
    *kernel = self->kernel;
    *resident_groups = self->resident_groups;
    self->kernel = NULL;
    free_compilation(self);
    return status;
}
