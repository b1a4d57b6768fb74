#ifndef RNNEXPORT_TRANSFORMS_PASSES_TD
#define RNNEXPORT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class LoopPass<string name> : Pass<"rnnexport-" # name> {
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::rnnx::RNNXDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def SimplifyPositions : LoopPass<"simplify-positions"> {
  let summary = "Drop the clamps and checks that the range of a loop settles";
  let description = [{
    A carried tensor of which the trips overwrite every step then also needs no
    initial value.
  }];
}

def MergeProducts : LoopPass<"merge-products"> {
  let summary = "Merge the products of one operand with several constants";
}

def SplitProducts : LoopPass<"split-products"> {
  let summary = "Multiply a loop's input apart from the state it is joined to";
}

def SplitGates : LoopPass<"split-gates"> {
  let summary = "Cut operands into gates, instead of an elementwise result";
  let description = [{
    All of a cell's elementwise ops then have one shape, and fuse.
  }];
}

def HoistSteps : LoopPass<"hoist-steps"> {
  let summary = "Prepare all the steps of a product's input before the loop";
  let description = [{
    Where a loop computes the rows of a product from steps of sequences alone,
    they become steps of a sequence too. A back end then multiplies many at once.
  }];
}

#endif // RNNEXPORT_TRANSFORMS_PASSES_TD
