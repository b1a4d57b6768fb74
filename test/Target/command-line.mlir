// RUN: rm -rf %t && mkdir -p "%t/é b"
// RUN: rnnexport-compile %s -o "%t/é b/my-model.so" -o %t/other.a
// RUN: llvm-nm -D --defined-only "%t/é b/my-model.so" | FileCheck %s --check-prefix=SHARED
// RUN: FileCheck %s --check-prefix=HEADER < %t/other.h
// SHARED: T my_model_run
// HEADER: 0  input0: float32 [?, 8]
// HEADER: other_input_count = 1

// An object can be packaged again under another name.
// RUN: rnnexport-compile %s -o %t/first.o
// RUN: rnnexport-compile %t/first.o -o %t/libsecond.a --name second
// RUN: llvm-nm -g --defined-only %t/libsecond.a | FileCheck %s --check-prefix=RENAMED --implicit-check-not=first_
// RENAMED: T second_run

// Bytecode, and text with a byte order mark and CRLF, give the same library.
// RUN: rnnexport-opt %s --emit-bytecode | rnnexport-compile - -o %t/bytecode.o --name first
// RUN: mkdir %t/crlf && printf '\357\273\277' > %t/crlf/command-line.mlir && sed 's/$/\r/' %s >> %t/crlf/command-line.mlir
// RUN: rnnexport-compile %t/crlf/command-line.mlir -o %t/windows.o --name=first
// RUN: cmp %t/first.o %t/bytecode.o && cmp %t/first.o %t/windows.o

// RUN: rnnexport-compile %s -o %t/x.o --target x86-64-v3 --dump-llvm - | FileCheck %s --check-prefix=LLVM
// RUN: rnnexport-compile %s -o %t/x.o --target x86-64-v3 --dump-asm - | FileCheck %s --check-prefix=X86
// RUN: rnnexport-compile %s -o %t/x.o --target aarch64 --dump-asm - | FileCheck %s --check-prefix=ARM
// LLVM: "target-cpu"="x86-64-v3"
// X86: vmulps {{.*}}ymm
// ARM: fmul v{{[0-9]+}}.4s

func.func @square(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = arith.mulf %x, %x : tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
