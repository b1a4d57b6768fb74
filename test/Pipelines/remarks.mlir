// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=x86-64-v3 -o /dev/null 2>&1 | count 0
// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=x86-64-v3 -o /dev/null --remarks-filter=pack 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PACK --implicit-check-not=Category:threads
// RUN: rnnexport-opt %s --rnnexport-lower-to-llvm=target=x86-64-v3 -o /dev/null --remarks-filter-missed='.*' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSED --implicit-check-not=Passed
// RUN: rnnexport-compile %s -o %t.o --remarks --diagnostics-json - 2>%t.log | FileCheck %s --check-prefix=JSON
// RUN: FileCheck %s --check-prefix=PLAIN < %t.log

// PACK: model.py:3:0: remark: [Passed] pack {{.*}}4 x 4 weights are packed
// PACK: model.py:4:0: remark: [Missed] pack {{.*}}Reason="neither factor is a constant"
// MISSED: model.py:3:0: remark: [Missed] threads {{.*}}Reason="it is too little work
// JSON: "code":"pack"{{.*}}"file":"model.py","line":4,{{.*}}"severity":"remark","taken":false
// PLAIN: model.py:4:0: remark: the product is not packed, since neither
!t = tensor<4x4xf32>
func.func @main(%x: !t) -> !t {
  %w = arith.constant dense<0.5> : !t
  %y = rnnx.matmul %x, %w : (!t, !t) -> !t loc("model.py":3:0)
  %z = rnnx.matmul %y, %x : (!t, !t) -> !t loc("model.py":4:0)
  return %z : !t
}
