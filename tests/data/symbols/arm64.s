// Three AArch64 functions without frame pointers, for the unwinder. arm64.so is made by:
//   clang --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib -Wl,-z,max-page-size=16 arm64.s -o arm64.so
        .macro function name
        .globl \name
        .type \name, %function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm

        .text
        function start
        .cfi_undefined x30
        bl .Lmiddle
        brk #0
        end start

        function middle
.Lmiddle:
        sub sp, sp, #48
        .cfi_def_cfa_offset 48
        str x30, [sp, #32]
        .cfi_offset x30, -16
        bl .Lleaf
        brk #0
        end middle

        function leaf
.Lleaf: nop
        ret
        end leaf
