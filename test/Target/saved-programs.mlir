// The description is of the input, and the program is printed with the new name.
// RUN: rnnexport-compile %s --describe-weights - --print text --weights 'a "b"' --weights-id new | FileCheck %s
// CHECK:      {"file":"77FF","id":"6F6C64"}
// CHECK:      module attributes {rnnexport.weights = "a \22b\22", rnnexport.weights_id = "new"}
// CHECK-NEXT:   rnnexport.param @w {{.*}} loc(

// RUN: rnnexport-compile %s --print bytecode --weights w > %t
// RUN: rnnexport-compile %t --describe-weights - --print text | FileCheck %s --check-prefix=NO-ID
// NO-ID: {"file":"77","id":null}

// RUN: echo 'module {}' | rnnexport-compile - --describe-weights - --print text --weights w \
// RUN:   | FileCheck %s --check-prefix=NONE --implicit-check-not=rnnexport.weights
// NONE: {"file":null,"id":null}

// RUN: not rnnexport-compile %t --print whole 2>&1 | FileCheck %s --check-prefix=WHOLE
// WHOLE: error: weights file 'w' cannot be read

// RUN: not rnnexport-compile %s --print text -o %t.so 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: error: --print compiles nothing

module attributes {rnnexport.weights = "w\FF", rnnexport.weights_id = "old"} {
  rnnexport.param @w : tensor<2xf32>
}
