#ifndef RNNX_OPS_TD
#define RNNX_OPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RNNX_Dialect : Dialect {
  let name = "rnnx";
  let cppNamespace = "::mlir::rnnx";
  let summary = "The tensor operators around the recurrence (internal)";
  let description = [{
    Importers write these ops beside `arith`, `math` and `tensor`. Axes are
    never negative, and nothing broadcasts or converts implicitly. Whatever
    depends on run-time values, such as agreeing sizes and indices in range, is
    a precondition: the importer checks it first with `rnnexport.assert`.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
}

def RNNX_Combiner : I32Enum<"Combiner", "how two elements combine", [
    I32EnumCase<"Add", 0, "add">, I32EnumCase<"Mul", 1, "mul">,
    I32EnumCase<"Max", 2, "max">, I32EnumCase<"Min", 3, "min">]> {
  let cppNamespace = "::mlir::rnnx";
}
def RNNX_CombinerAttr : EnumAttr<RNNX_Dialect, RNNX_Combiner, "combiner"> {
  let assemblyFormat = "`<` $value `>`";
}

def RNNX_PadMode : I32Enum<"PadMode", "where padding comes from", [
    I32EnumCase<"Constant", 0, "constant">,
    I32EnumCase<"Reflect", 1, "reflect">,
    I32EnumCase<"Replicate", 2, "replicate">,
    I32EnumCase<"Circular", 3, "circular">]> {
  let cppNamespace = "::mlir::rnnx";
}
def RNNX_PadModeAttr : EnumAttr<RNNX_Dialect, RNNX_PadMode, "pad_mode"> {
  let assemblyFormat = "`<` $value `>`";
}

// Not speculatable: an op must stay behind the assertions that guard it.
class RNNX_BaseOp<string mnemonic, list<Trait> traits = []>
    : Op<RNNX_Dialect, mnemonic, traits # [NoMemoryEffect]> {
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

// An op whose result sizes do not depend on the elements of its operands.
class RNNX_Op<string mnemonic, list<Trait> traits = []>
    : RNNX_BaseOp<mnemonic, traits # [
          DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                    ["reifyResultShapes"]>]> {
  let extraClassDeclaration = [{
    /// The sizes that the operands imply for each result.
    ::llvm::SmallVector<::mlir::OpFoldResult>
    inferSizes(const detail::SizeReader &reader);
  }];
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::reifyResultShapes(
        ::mlir::OpBuilder &builder, ::mlir::ReifiedRankedShapedTypeDims &shapes) {
      detail::SizeReader reader(getOperation(), &builder);
      shapes.assign((*this)->getNumResults(), reader.conform(inferSizes(reader)));
      return ::mlir::success();
    }
  }];
}

def RNNX_ReshapeOp : RNNX_Op<"reshape"> {
  let summary = "The same elements, in row-major order, in another shape";
  let description = [{
    `sizes` has one entry per dynamic axis of the result. `same_size_as` may
    name, for each axis of the result, an input axis known to have its size, or
    -1. Such axes then need not be merged and split again.
  }];
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$sizes,
                       OptionalAttr<DenseI64ArrayAttr>:$same_size_as);
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def RNNX_BroadcastOp : RNNX_Op<"broadcast"> {
  let summary = "Repeats a tensor along new leading axes and static unit axes";
  let description = [{
    `sizes` has one entry per dynamic axis of the result. A dynamic axis of the
    input is never repeated.
  }];
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$sizes);
  let hasFolder = 1;
}

def RNNX_TransposeOp : RNNX_Op<"transpose"> {
  let summary = "Axis k of the result is axis `permutation[k]` of the input";
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$permutation);
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def RNNX_ReverseOp : RNNX_Op<"reverse"> {
  let summary = "Reverses the order of elements along some axes";
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let hasFolder = 1;
}

def RNNX_PadOp : RNNX_Op<"pad", [AttrSizedOperandSegments]> {
  let summary = "Extends each axis at both ends";
  let description = [{
    `low` and `high` have one non-negative entry per axis. `value` is the
    scalar that the `constant` mode fills with; other modes take none.
  }];
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$low,
                       Variadic<Index>:$high, Optional<AnyType>:$value,
                       RNNX_PadModeAttr:$mode);
  let assemblyFormat = [{
    $input `low` `[` $low `]` `high` `[` $high `]` (`value` $value^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def RNNX_IotaOp : RNNX_Op<"iota"> {
  let summary = "Each element is its own position along `axis`, as an i64";
  let description = "`sizes` has one entry per dynamic axis of the result.";
  let arguments = (ins Variadic<Index>:$sizes, I64Attr:$axis);
}

def RNNX_MatmulOp : RNNX_Op<"matmul"> {
  let summary = "A matrix product, plus an optional bias of shape [N]";
  let description = [{
    `lhs` is [..., M, K]. `rhs` is [K, N], or [..., K, N] with the same leading
    sizes as `lhs`. With `transpose_rhs`, its last two axes are [N, K].
  }];
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs,
                       Optional<AnyRankedTensor>:$bias,
                       UnitAttr:$transpose_rhs);
  let hasCanonicalizeMethod = 1;
}

defvar ConvArguments = (ins
    AnyRankedTensor:$input, AnyRankedTensor:$weights,
    Optional<AnyRankedTensor>:$bias, DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations, I64Attr:$groups);

def RNNX_ConvOp : RNNX_Op<"conv"> {
  let summary = "A convolution with no padding, over 1 to 3 spatial axes";
  let description = [{
    `input` is [N, C, spatial...], `weights` is [F, C / groups, window...] with
    a static shape, and `bias` is [F]. The window fits at least once.
  }];
  let arguments = ConvArguments;
}

def RNNX_ConvTransposeOp : RNNX_Op<"conv_transpose"> {
  let summary = "A transposed convolution with no cropping";
  let description = [{
    `weights` is [C, F / groups, window...]. A spatial size n becomes
    (n - 1) * stride + (window - 1) * dilation + 1.
  }];
  let arguments = ConvArguments;
}

def RNNX_PoolOp : RNNX_Op<"pool"> {
  let summary = "Combines each window over the trailing axes, with no padding";
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       DenseI64ArrayAttr:$window, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations);
}

def RNNX_AdaptivePoolOp : RNNX_Op<"adaptive_pool"> {
  let summary = "Combines `size` evenly spread windows along one axis";
  let description = [{
    Of n elements, window k spans floor(k * n / size) up to, but not including,
    ceil((k + 1) * n / size).
  }];
  let arguments = (ins AnyRankedTensor:$input, Index:$size,
                       RNNX_CombinerAttr:$combiner, I64Attr:$axis);
}

def RNNX_ReduceOp : RNNX_Op<"reduce"> {
  let summary = "Combines the elements along some axes, and drops those axes";
  let description = [{
    An empty axis gives the combiner's neutral element. `max` and `min`
    propagate NaN, and on i1 they mean any and all.
  }];
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       DenseI64ArrayAttr:$axes, UnitAttr:$is_unsigned);
  let hasFolder = 1;
}

def RNNX_ArgReduceOp : RNNX_Op<"arg_reduce"> {
  let summary = "The i64 position of the `max` or `min` along a dropped axis";
  let description = "The first of equal elements wins, and NaN beats a number.";
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       I64Attr:$axis, UnitAttr:$is_unsigned);
}

def RNNX_CumulateOp : RNNX_Op<"cumulate"> {
  let summary = "The inclusive running combination along an axis";
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       I64Attr:$axis, UnitAttr:$is_unsigned);
}

def RNNX_SortOp : RNNX_Op<"sort"> {
  let summary = "A stable sort along an axis, where NaN counts as largest";
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$axis,
                       UnitAttr:$descending, UnitAttr:$is_unsigned);
  let results = (outs AnyRankedTensor:$values,
                      RankedTensorOf<[I64]>:$positions);
}

def RNNX_SoftmaxOp : RNNX_Op<"softmax"> {
  let summary = "The softmax along an axis, or with `log` its logarithm";
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$axis, UnitAttr:$log);
}

def RNNX_GatherOp : RNNX_Op<"gather"> {
  let summary = "Reads at the positions that index tensors give";
  let description = [{
    The n index tensors share one shape S and address the n axes from `axis`
    on. In the result, S takes the place of those axes.
  }];
  let arguments = (ins AnyRankedTensor:$input,
                       Variadic<RankedTensorOf<[I64]>>:$indices, I64Attr:$axis);
}

def RNNX_ScatterOp : RNNX_Op<"scatter"> {
  let summary = "Writes at the positions that `rnnx.gather` would read";
  let description = [{
    `updates` has the shape of that gather's result. They are applied in
    row-major order, and replace the old element unless there is a `combiner`.
  }];
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$updates,
                       Variadic<RankedTensorOf<[I64]>>:$indices, I64Attr:$axis,
                       OptionalAttr<RNNX_CombinerAttr>:$combiner,
                       UnitAttr:$is_unsigned);
}

def RNNX_NonzeroOp : RNNX_BaseOp<"nonzero"> {
  let summary = "The positions of the true elements of a vector, in order";
  let arguments = (ins 1DTensorOf<[I1]>:$mask);
}

#endif // RNNX_OPS_TD
