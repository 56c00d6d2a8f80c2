#include "fibre.h"

#include <sys/mman.h>

#include "emulator.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#define ASAN_ONLY(call) call
#else
#define ASAN_ONLY(call)
#endif

#if defined(__x86_64__) && !defined(USW_EMULATOR_UCONTEXT)
/* swapcontext makes a system call at each switch, which would be most of a test's time. */
using context = void *;
extern "C" void usw_switch_stack(context *from, context *to);
asm(R"(
    .pushsection .text
usw_switch_stack:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    pop %rax
    jmp *%rax
    .popsection
)");

static void prepare(context *made, char *stack, size_t bytes, void (*entry)())
{
    /* Six registers, the entry, and an empty return address that leaves the stack aligned as after a call. */
    void **frame = reinterpret_cast<void **>(stack + bytes) - 8;
    frame[6] = reinterpret_cast<void *>(entry);
    *made = frame;
}
#else
#include <ucontext.h>
using context = ucontext_t;
#define usw_switch_stack swapcontext

static void prepare(context *made, char *stack, size_t bytes, void (*entry)())
{
    getcontext(made);
    made->uc_stack.ss_sp = stack;
    made->uc_stack.ss_size = bytes;
    makecontext(made, entry, 0);
}
#endif

namespace emulator
{

struct fibre {
    context saved;
    const void *stack;
    size_t stack_bytes;
    void *fake_stack; /* AddressSanitizer's */
    void (*body)();
};

static fibre scheduler, *running;

static void enter()
{
    ASAN_ONLY(__sanitizer_finish_switch_fiber(nullptr, &scheduler.stack, &scheduler.stack_bytes));
    running->body();
}

fibre *make_fibre(void (*body)())
{
    constexpr size_t GUARD = 64 << 10, STACK = 512 << 10;
    static size_t made;
    void *pages = mmap(nullptr, GUARD + STACK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, GUARD, PROT_NONE) != 0)
        fault("no memory for a thread's stack");
    char *stack = static_cast<char *>(pages) + GUARD;
    /* Staggered, or the tops of all the stacks would compete for the same cache lines. */
    const size_t bytes = STACK - 320 * (made++ % 199);
    auto *created = new fibre{{}, stack, bytes, nullptr, body};
    prepare(&created->saved, stack, bytes, enter);
    return created;
}

void resume(fibre *which)
{
    running = which;
    ASAN_ONLY(__sanitizer_start_switch_fiber(&scheduler.fake_stack, which->stack, which->stack_bytes));
    usw_switch_stack(&scheduler.saved, &which->saved);
    ASAN_ONLY(__sanitizer_finish_switch_fiber(scheduler.fake_stack, nullptr, nullptr));
}

void suspend()
{
    fibre *self = running;
    ASAN_ONLY(__sanitizer_start_switch_fiber(&self->fake_stack, scheduler.stack, scheduler.stack_bytes));
    usw_switch_stack(&self->saved, &scheduler.saved);
    ASAN_ONLY(__sanitizer_finish_switch_fiber(self->fake_stack, &scheduler.stack, &scheduler.stack_bytes));
}

} // namespace emulator
