// Windows grows a stack only a page at a time, and each of its compilers has
// another name for the routine that sees to that.

#ifdef _WIN32
/// Touches each page of a frame of `rax` bytes, and keeps every register.
extern "C" [[gnu::naked]] void __chkstk() {
  asm("push %rcx\n"
      "push %rax\n"
      "lea 24(%rsp), %rcx\n"
      "1: cmp $4096, %rax\n"
      "jb 2f\n"
      "sub $4096, %rcx\n"
      "sub $4096, %rax\n"
      "test %rcx, (%rcx)\n"
      "jmp 1b\n"
      "2: sub %rax, %rcx\n"
      "test %rcx, (%rcx)\n"
      "pop %rax\n"
      "pop %rcx\n"
      "ret");
}
#endif
