/* A 32-bit x86 workload without libc or frame pointers. All its time is under one chain of calls,
 * whose frames are of three sorts: plain, of variable size, and realigned. */
#define APART __attribute__((noipa))

static volatile unsigned sink;

APART void leaf(void) {
    for (unsigned i = 0; i < 300; i++)
        sink += i;
}

APART void variable(unsigned size) {
    volatile char bytes[size];
    bytes[0] = 1;
    leaf();
    sink += bytes[0];
}

APART void realigned(unsigned size) {
    volatile char aligned[64] __attribute__((aligned(64))), bytes[size];
    aligned[0] = bytes[0] = 1;
    variable(size);
    sink += aligned[0] + bytes[0];
}

APART void plain(void) {
    for (unsigned i = 0; i < 100000; i++)
        realigned(16 + i % 32);
}

__asm__(".globl _start\n.type _start, @function\n_start:\n"
        ".cfi_startproc\n.cfi_undefined eip\n"
        "call plain\nmov $1, %eax\nxor %ebx, %ebx\nint $0x80\n"
        ".cfi_endproc\n.size _start, . - _start");
