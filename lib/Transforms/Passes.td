#ifndef RNNEXPORT_LIB_TRANSFORMS_PASSES_TD
#define RNNEXPORT_LIB_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class SharedPass<string name> : Pass<"rnn-" # name, "::mlir::ModuleOp">;

def ShieldDynamicOps : SharedPass<"shield-dynamic-ops"> {
  let summary = "Hide the ops of dynamic size that upstream would fold wrongly";
  let dependentDialects = [
    "::mlir::linalg::LinalgDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ResolveSizes : SharedPass<"resolve-sizes"> {
  let summary = "Take the sizes of each op's results from those of its operands";
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def ChunkStacks : SharedPass<"chunk-stacks"> {
  let summary = "Run a stack of forward layers a chunk of steps at a time";
  let description = [{
    What passes between the layers then stays in the cache, and takes the same
    memory at any length. Where memory is scarce, a chunk is one step, and the
    dense layers that follow take part.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def FuseElementwise : SharedPass<"fuse-elementwise"> {
  let summary = "Fuse elementwise ops, also those with several users";
  let dependentDialects = ["::mlir::affine::AffineDialect"];
}

def PlaceLoopState : SharedPass<"place-loop-state"> {
  let summary = "Write each carried tensor's next value over its current one";
  let dependentDialects = ["::mlir::linalg::LinalgDialect"];
}

def PlacePieces : SharedPass<"place-pieces"> {
  let summary = "Compute the pieces of a padded or joined tensor in their place";
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::linalg::LinalgDialect"
  ];
}

def PrepareViews : SharedPass<"prepare-views"> {
  let summary = "Replace the views of tensors that upstream cannot bufferize";
  let dependentDialects = ["::mlir::affine::AffineDialect"];
}

def DisambiguateSlices : SharedPass<"disambiguate-slices"> {
  let summary = "Rewrite the slices of which upstream would drop the wrong axis";
}

def PlaceOutputs : SharedPass<"place-outputs"> {
  let summary = "Write each output of an op where it would be copied to";
}

def PlaceUpdates : SharedPass<"place-updates"> {
  let summary = "Copy a cache once, before any branch or loop that writes it";
  let description = [{
    That copy is then the buffer of the result that updates the cache.
  }];
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect"];
}

def SinkInitializers : SharedPass<"sink-initializers"> {
  let summary = "Give each op that writes its own empty or filled tensor";
  let dependentDialects = [
    "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def FreeLocalBuffers : SharedPass<"free-local-buffers"> {
  let summary = "Free the buffers that no loop or branch hands on";
  let description = [{
    Each is freed after its last use. An earlier run with `only-mark` makes
    upstream's deallocation leave those buffers alone.
  }];
  let options = [Option<"onlyMark", "only-mark", "bool", "false",
                        "Mark the buffers as freed by hand, and free none">];
}

def HoistAllocations : SharedPass<"hoist-allocations"> {
  let summary = "Move scratch buffers out of loops, also from within branches";
  let description = [{
    Upstream hoists only what every trip allocates at one size. This takes any
    buffer whose sizes do not change, since a loop that allocates can become
    neither a kernel nor a task.

    With `beside`, it takes only those of a branch that refills a block of
    steps, which that op marks. The last block is shorter, so such a buffer gets
    its largest size, and each trip a view of it.
  }];
  let options = [Option<"beside", "beside", "std::string", "",
                        "The name of an op that the branch must hold">];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def PatchResults : SharedPass<"patch-results"> {
  let summary = "Update a large state or input at the cost of what changes";
  let description = [{
    Where a result is a copy of the argument that it updates, with some parts
    then overwritten, the copy goes. The code announces each write instead, and
    the runtime provides the old contents and can return to them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def NarrowLifetimes : SharedPass<"narrow-lifetimes"> {
  let summary = "Keep each buffer of fixed size only from first use to last";
  let description = [{
    Buffers leave their loops so that those can become tasks. Once that is
    decided, one that each trip fills anew goes back in, where it can share
    memory with the others. A place in the arena costs nothing to take.
  }];
}

def PlanMemory : SharedPass<"plan-memory"> {
  let summary = "Give each buffer of fixed size an offset in one arena";
  let description = [{
    Buffers that are never alive together share memory. The others stay on the
    heap, and the module says whether there are any, and how large the arena
    is. Results of fixed size get their memory before the model runs.
  }];
}

def ExpandReshapes : SharedPass<"expand-reshapes"> {
  let summary = "Spell out the strides of reshapes with several dynamic sizes";
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

#endif // RNNEXPORT_LIB_TRANSFORMS_PASSES_TD
