/* Runs a grid one block at a time, with a fiber for each thread. A warp's lanes take turns from one
 * shuffle to the next, and a warp runs as far as a barrier before the next begins. Every other launch
 * runs its blocks, warps and lanes backwards, so code that relies on their order goes wrong. */
#include "tests/cuda/emulation/grid.h"

#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/cuda/emulation/emulator.h"

enum { LANES = 32, MOST_THREADS = 1024, STACK_BYTES = 1024 * 1024 };

typedef enum { AT_END, AT_SHUFFLE, AT_BARRIER } stop;

/* The compiler's own setjmp saves three words and makes no system call. */
typedef struct {
    void *saved[5];
    bool started;
    stop stopped;
    unsigned shuffles;
    double offered[2]; /* by turns, since a lane moves on before its partner has read */
} fiber;

static fiber fibers[MOST_THREADS], scheduler;
static emulated_grid grid;
static const emulated_kernel *running;
static const void *running_argument;
static bool backwards;

static void long_jump(fiber *to) {
    __builtin_longjmp(to->saved, 1);
}

/* A compiler that could see through this call would keep values across it in registers it seems to spare. */
static void (*const volatile jump)(fiber *to) = long_jump;

static __attribute__((noinline)) void yield(stop reason) {
    fiber *self = &fibers[grid.thread.x];
    self->stopped = reason;
    if (!__builtin_setjmp(self->saved))
        jump(&scheduler);
}

static void barrier(void) {
    yield(AT_BARRIER);
}

static double shuffle_xor(unsigned mask, double value, unsigned lanes) {
    RULE(mask == 0xffffffff && lanes < LANES);
    unsigned thread = grid.thread.x, turn = fibers[thread].shuffles++ % 2;
    fibers[thread].offered[turn] = value;
    yield(AT_SHUFFLE);
    return fibers[thread ^ lanes].offered[turn];
}

/* The other lanes' offers stay until each of them has stopped once more. */
static int all(unsigned mask, int condition) {
    unsigned first = grid.thread.x / LANES * LANES, turn = fibers[grid.thread.x].shuffles % 2;
    bool every = shuffle_xor(mask, condition, 0) != 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        every = every && fibers[first + lane].offered[turn] != 0;
    return every;
}

static void fiber_main(void) {
    for (;;) {
        running->run(&grid, running_argument);
        yield(AT_END);
    }
}

static void start(fiber *self) {
    static ucontext_t context;
    getcontext(&context);
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    RULE(stack != MAP_FAILED && mprotect(stack, 1, PROT_NONE) == 0);
    /* Staggered, or the tops of all the stacks would compete for the same cache lines. */
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES - grid.thread.x % 16 * 256};
    makecontext(&context, fiber_main, 0);
    self->started = true;
    setcontext(&context);
}

static __attribute__((noinline)) void resume(unsigned thread) {
    grid.thread.x = thread;
    if (__builtin_setjmp(scheduler.saved))
        return;
    if (!fibers[thread].started)
        start(&fibers[thread]);
    jump(&fibers[thread]);
}

static unsigned long in_turn(unsigned long index, unsigned long count) {
    return backwards ? count - 1 - index : index;
}

static stop run_warp(unsigned first) {
    for (;;) {
        for (unsigned lane = 0; lane < LANES; lane++)
            resume(first + in_turn(lane, LANES));
        for (unsigned lane = 1; lane < LANES; lane++)
            RULE(fibers[first + lane].stopped == fibers[first].stopped);
        if (fibers[first].stopped != AT_SHUFFLE)
            return fibers[first].stopped;
    }
}

static void run_block(unsigned warps) {
    unsigned at_barrier;
    do {
        at_barrier = 0;
        for (unsigned warp = 0; warp < warps; warp++)
            at_barrier += run_warp(LANES * in_turn(warp, warps)) == AT_BARRIER;
        RULE(at_barrier == 0 || at_barrier == warps);
    } while (at_barrier);
}

/* It ends at a guard page. */
static double *shared_memory(unsigned bytes) {
    enum { ROOM = 256 * 1024 };
    static char *room;
    if (!room) {
        room = mmap(NULL, 2 * (size_t)ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        RULE(room != MAP_FAILED && mprotect(room, ROOM, PROT_READ | PROT_WRITE) == 0);
    }
    RULE(bytes <= ROOM);
    return (double *)(room + ROOM - bytes);
}

void emulator_run_grid(const emulated_kernel *kernel, const void *argument, emulated_index size,
                       unsigned threads, unsigned shared_bytes) {
    RULE(threads % LANES == 0 && threads <= MOST_THREADS && size.z == 1);
    running = kernel;
    running_argument = argument;
    grid = (emulated_grid){.size = size, .barrier = barrier, .shuffle_xor = shuffle_xor, .all = all};
    grid.shared = shared_memory(shared_bytes);
    backwards = !backwards;
    unsigned long blocks = (unsigned long)size.x * size.y;
    for (unsigned long i = 0; i < blocks; i++) {
        grid.block = (emulated_index){in_turn(i, blocks) % size.x, in_turn(i, blocks) / size.x, 0};
        memset(grid.shared, 0xff, shared_bytes);
        run_block(threads / LANES);
    }
}
