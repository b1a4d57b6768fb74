#ifndef RNNX_OPS_TD
#define RNNX_OPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RNNX_Dialect : Dialect {
  let name = "rnnx";
  let cppNamespace = "::mlir::rnnx";
  let summary = "The tensor operators around the recurrence";
  let description = [{
    Importers write these ops beside `arith`, `math` and `tensor`. Axes are
    never negative, and nothing broadcasts or converts implicitly. Whatever
    depends on run-time values, such as agreeing sizes and indices in range, is
    a precondition: the importer checks it first with `rnnexport.assert`.

    Unless an op says otherwise, its elements are floats or signless integers,
    and its result has the element type of its first operand. Integers count as
    signed, except for i1 and where `is_unsigned` is set. A `combiner` is `add`,
    `mul`, `max` or `min`. Floats may be combined in any order.

    Ops that only move elements also take `complex<f32>` and `complex<f64>`:
    `reshape`, `broadcast`, `transpose`, `reverse`, `pad`, `gather`, and
    `scatter` with `add` or no combiner. Arithmetic is written on the
    [parts](#rnnxparts-rnnxpartsop) of such numbers.

    Saved programs contain these ops, so they are part of the
    [program format](dialect.md#what-a-saved-program-contains). This reference
    is generated from the op definitions by the build target `update-op-docs`.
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
    The input and the result have the same number of elements.

    `sizes` has one entry per dynamic axis of the result. `same_size_as` may
    name, for each axis of the result, an input axis known to have its size, or
    -1. Such axes then need not be merged and split again.

    ```mlir
    %y = rnnx.reshape %x, %n {same_size_as = array<i64: 0, -1>}
        : (tensor<?x2x3xf32>, index) -> tensor<?x6xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$sizes,
                       OptionalAttr<DenseI64ArrayAttr>:$same_size_as);
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def RNNX_BroadcastOp : RNNX_Op<"broadcast"> {
  let summary = "Repeats a tensor along new leading axes and static unit axes";
  let description = [{
    The input's axes line up with the last axes of the result. Each has the size
    of its partner, or a static size of 1.

    `sizes` has one entry per dynamic axis of the result. A dynamic axis of the
    input is never repeated.

    ```mlir
    %y = rnnx.broadcast %x, %n : (tensor<1x3xf32>, index) -> tensor<?x2x3xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$sizes);
  let hasFolder = 1;
}

def RNNX_TransposeOp : RNNX_Op<"transpose"> {
  let summary = "Axis k of the result is axis `permutation[k]` of the input";
  let description = [{
    `permutation` lists each axis of the input once. The element at position p
    of the input lies at position q of the result, where
    `q[k] = p[permutation[k]]`.

    ```mlir
    %y = rnnx.transpose %x {permutation = array<i64: 2, 0, 1>}
        : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$permutation);
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def RNNX_ReverseOp : RNNX_Op<"reverse"> {
  let summary = "Reverses the order of elements along some axes";
  let description = [{
    Along each of `axes`, which must differ, element i of n goes to position
    n - 1 - i. The shape stays as it is.

    ```mlir
    %y = rnnx.reverse %x {axes = array<i64: 0>}
        : (tensor<?x3xf32>) -> tensor<?x3xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let hasFolder = 1;
}

def RNNX_PadOp : RNNX_Op<"pad", [AttrSizedOperandSegments]> {
  let summary = "Extends each axis at both ends";
  let description = [{
    `low` and `high` have one non-negative entry per axis. `value` is the
    scalar that the `constant` mode fills with; other modes take none.

    With two elements at each end, `a b c` becomes:

    - `constant`: `v v a b c v v`
    - `reflect`: `c b a b c b a`
    - `replicate`: `a a a b c c c`
    - `circular`: `b c a b c a b`

    Padding may be longer than its axis, and the pattern then goes on. An axis
    that is padded needs two elements for `reflect`, and one for `replicate` or
    `circular`.

    ```mlir
    %y = rnnx.pad %x low[%n] high[%n] {mode = #rnnx.pad_mode<reflect>}
        : (tensor<3xf32>, index, index) -> tensor<?xf32>
    ```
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
  let description = [{
    Positions count from 0, and the other axes repeat them. `sizes` has one
    entry per dynamic axis of the result.

    ```mlir
    %y = rnnx.iota %n {axis = 1} : (index) -> tensor<2x?xi64>
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes, I64Attr:$axis);
}

def RNNX_MatmulOp : RNNX_Op<"matmul"> {
  let summary = "A matrix product, plus an optional bias of shape [N]";
  let description = [{
    `lhs` is [..., M, K]. `rhs` is [K, N], or [..., K, N] with the same leading
    sizes as `lhs`. With `transpose_rhs`, its last two axes are [N, K].

    The result is [..., M, N]. Its element [..., m, n] is `bias[n]` plus the sum
    over k of `lhs[..., m, k] * rhs[..., k, n]`.

    ```mlir
    %y = rnnx.matmul %x, %w, %b {transpose_rhs}
        : (tensor<?x5xf32>, tensor<8x5xf32>, tensor<8xf32>) -> tensor<?x8xf32>
    ```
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

    The result is [N, F, spatial...]. Channels and filters are each cut into
    `groups` equal runs, and a filter reads only the channels of its own run.
    At position p, it gives its bias plus the sum, over those channels and over
    each tap t, of its weight times the input at `p * stride + t * dilation`.
    The window is not flipped. A spatial size n becomes
    `floor((n - (window - 1) * dilation - 1) / stride) + 1`.

    Strides and dilations are positive, with one for each spatial axis. They and
    the window's span are at most 2^30.

    ```mlir
    %y = rnnx.conv %x, %w
        {strides = array<i64: 2>, dilations = array<i64: 1>, groups = 1}
        : (tensor<1x4x9xf32>, tensor<8x4x3xf32>) -> tensor<1x8x4xf32>
    ```
  }];
  let arguments = ConvArguments;
}

def RNNX_ConvTransposeOp : RNNX_Op<"conv_transpose"> {
  let summary = "A transposed convolution with no cropping";
  let description = [{
    `weights` is [C, F / groups, window...], and all else is as in `rnnx.conv`.
    The result starts as the bias, or as zero. For each tap t, the input at
    position p, times the weight, is added at `p * stride + t * dilation`.
    A spatial size n becomes `(n - 1) * stride + (window - 1) * dilation + 1`.

    ```mlir
    %y = rnnx.conv_transpose %x, %w
        {strides = array<i64: 2>, dilations = array<i64: 1>, groups = 1}
        : (tensor<1x8x4xf32>, tensor<8x4x3xf32>) -> tensor<1x4x9xf32>
    ```
  }];
  let arguments = ConvArguments;
}

def RNNX_PoolOp : RNNX_Op<"pool"> {
  let summary = "Combines each window over the trailing axes, with no padding";
  let description = [{
    `window`, `strides` and `dilations` have one entry for each of the last axes
    of the input. Windows lie as in `rnnx.conv`, with the same limits and result
    sizes, and combine as in `rnnx.reduce`. The leading axes stay as they are.
    An average is an `add`, then a division.

    ```mlir
    %y = rnnx.pool %x {combiner = #rnnx.combiner<max>, window = array<i64: 2>,
                       strides = array<i64: 2>, dilations = array<i64: 1>}
        : (tensor<4x9xf32>) -> tensor<4x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       DenseI64ArrayAttr:$window, DenseI64ArrayAttr:$strides,
                       DenseI64ArrayAttr:$dilations);
}

def RNNX_AdaptivePoolOp : RNNX_Op<"adaptive_pool"> {
  let summary = "Combines `size` evenly spread windows along one axis";
  let description = [{
    Of n elements, window k spans `floor(k * n / size)` up to, but not
    including, `ceil((k + 1) * n / size)`. Windows may overlap, and combine as
    in `rnnx.reduce`. The result has `size` elements along `axis`.

    ```mlir
    %y = rnnx.adaptive_pool %x, %n {combiner = #rnnx.combiner<add>, axis = 1}
        : (tensor<4x9xf32>, index) -> tensor<4x?xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, Index:$size,
                       RNNX_CombinerAttr:$combiner, I64Attr:$axis);
}

def RNNX_ReduceOp : RNNX_Op<"reduce"> {
  let summary = "Combines the elements along some axes, and drops those axes";
  let description = [{
    `axes` must differ, and the others keep their order.
    An empty axis gives the combiner's neutral element. `max` and `min`
    propagate NaN, and on i1 they mean any and all.

    ```mlir
    %y = rnnx.reduce %x {combiner = #rnnx.combiner<add>, axes = array<i64: 0, 2>}
        : (tensor<2x3x4xf32>) -> tensor<3xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       DenseI64ArrayAttr:$axes, UnitAttr:$is_unsigned);
  let hasFolder = 1;
}

def RNNX_ArgReduceOp : RNNX_Op<"arg_reduce"> {
  let summary = "The i64 position of the `max` or `min` along a dropped axis";
  let description = [{
    The first of equal elements wins, and NaN beats a number. The axis is not
    empty.

    ```mlir
    %y = rnnx.arg_reduce %x {combiner = #rnnx.combiner<max>, axis = 1}
        : (tensor<?x5xf32>) -> tensor<?xi64>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       I64Attr:$axis, UnitAttr:$is_unsigned);
}

def RNNX_CumulateOp : RNNX_Op<"cumulate"> {
  let summary = "The inclusive running combination along an axis";
  let description = [{
    Element i along `axis` combines elements 0 to i of the input, so `add` turns
    `1 2 3` into `1 3 6`. The shape stays as it is.

    `log` needs `add` and floats. The input and the result are then the
    logarithms of the terms and of their sums, and nothing overflows on the way.

    ```mlir
    %y = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 0}
        : (tensor<?xf32>) -> tensor<?xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, RNNX_CombinerAttr:$combiner,
                       I64Attr:$axis, UnitAttr:$is_unsigned, UnitAttr:$log);
}

def RNNX_SortOp : RNNX_Op<"sort"> {
  let summary = "A stable sort along an axis, where NaN counts as largest";
  let description = [{
    Each line along `axis` is sorted by itself: rising, or with `descending`
    falling. Equal elements keep their order either way. `positions` tells where
    on its line each of `values` stood. Both have the input's shape.

    ```mlir
    %values, %positions = rnnx.sort %x {axis = 0, descending}
        : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xi64>)
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$axis,
                       UnitAttr:$descending, UnitAttr:$is_unsigned);
  let results = (outs AnyRankedTensor:$values,
                      RankedTensorOf<[I64]>:$positions);
}

def RNNX_SoftmaxOp : RNNX_Op<"softmax"> {
  let summary = "The softmax along an axis, or with `log` its logarithm";
  let description = [{
    Elements are floats. With m the largest of a line along `axis`, and s the
    line's sum of `exp(x - m)`, x becomes `exp(x - m) / s`. With `log` it
    becomes `x - m - log(s)`.

    ```mlir
    %y = rnnx.softmax %x {axis = 1, log} : (tensor<?x5xf32>) -> tensor<?x5xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$axis, UnitAttr:$log);
}

def RNNX_GatherOp : RNNX_Op<"gather"> {
  let summary = "Reads at the positions that index tensors give";
  let description = [{
    The n index tensors share one shape S and address the n axes from `axis`
    on. In the result, S takes the place of those axes:
    `result[a..., s..., b...] = input[a..., i1[s...], ..., in[s...], b...]`.

    There is at least one index tensor. Each index is at least 0, and less than
    the size of its axis.

    ```mlir
    %y = rnnx.gather %table, %tokens {axis = 0}
        : (tensor<100x8xf32>, tensor<?x2xi64>) -> tensor<?x2x8xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input,
                       Variadic<RankedTensorOf<[I64]>>:$indices, I64Attr:$axis);
}

def RNNX_ScatterOp : RNNX_Op<"scatter"> {
  let summary = "Writes at the positions that `rnnx.gather` would read";
  let description = [{
    The result is a copy of `input` with the updates in it.
    `updates` has the shape of that gather's result. They are applied in
    row-major order, and replace the old element unless there is a `combiner`.

    ```mlir
    %y = rnnx.scatter %x, %rows, %at {axis = 0, combiner = #rnnx.combiner<add>}
        : (tensor<100x8xf32>, tensor<?x8xf32>, tensor<?xi64>) -> tensor<100x8xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$updates,
                       Variadic<RankedTensorOf<[I64]>>:$indices, I64Attr:$axis,
                       OptionalAttr<RNNX_CombinerAttr>:$combiner,
                       UnitAttr:$is_unsigned);
}

def RNNX_NonzeroOp : RNNX_BaseOp<"nonzero"> {
  let summary = "The positions of the true elements of a vector, in order";
  let description = [{
    The result is a vector of i64 with one element for each true one, so
    `false true true` gives `1 2`. No other op here has a size that depends on
    the elements of a tensor.

    ```mlir
    %y = rnnx.nonzero %mask : (tensor<8xi1>) -> tensor<?xi64>
    ```
  }];
  let arguments = (ins 1DTensorOf<[I1]>:$mask);
}

def RNNX_ComplexOp : RNNX_BaseOp<"complex"> {
  let summary = "Complex numbers from their real and imaginary parts";
  let description = [{
    The parts are f32 or f64. They are two scalars, or two tensors of the
    result's shape. `--rnnexport-split-complex` removes this op, and with it
    every complex type.

    ```mlir
    %z = rnnx.complex %re, %im
        : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xcomplex<f32>>
    ```
  }];
  let arguments = (ins AnyType:$real, AnyType:$imaginary);
  let results = (outs AnyType:$result);
}

def RNNX_PartsOp : RNNX_BaseOp<"parts"> {
  let summary = "The real and imaginary parts of complex numbers";
  let description = [{
    The inverse of `rnnx.complex`.

    ```mlir
    %re, %im = rnnx.parts %z
        : (tensor<?xcomplex<f32>>) -> (tensor<?xf32>, tensor<?xf32>)
    ```
  }];
  let arguments = (ins AnyType:$input);
  let results = (outs AnyType:$real, AnyType:$imaginary);
}

def RNNX_FftOp : RNNX_Op<"fft"> {
  let summary = "The discrete Fourier transform along the last axis";
  let description = [{
    Complex numbers come and go as two tensors, of their real and imaginary
    parts. Elements are f32 or f64. With n for `length`, which is at least 1, and
    w for `exp(-2 pi i / n)`:

    | Inputs | Results | Element k of the result |
    |---|---|---|
    | 2, of n elements | 2, of n | the sum over j of `x[j] * w^(j * k)` |
    | 1, of n | 2, of `n / 2 + 1` | the same. The rest are their conjugates |
    | 2, of `n / 2 + 1` | 1, of n | the sum of `x[j] * w^(-j * k)`, where `x[n - j]` is the conjugate of `x[j]` |

    In the last form, the imaginary parts at 0 and at an exact `n / 2` are not
    read. Nothing is scaled. The first form with the parts swapped, before and
    after, is its own inverse times n. The time is O(n log n) for every n.

    ```mlir
    %re, %im = rnnx.fft %frames, %n
        : (tensor<?x512xf32>, index) -> (tensor<?x257xf32>, tensor<?x257xf32>)
    ```
  }];
  let arguments = (ins Variadic<RankedTensorOf<[F32, F64]>>:$inputs,
                       Index:$length);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
}

def RNNX_RandomBitsOp : RNNX_Op<"random_bits"> {
  let summary = "Random numbers as a function of a key and a counter";
  let description = [{
    Element i of the two vectors is Threefry-2x32 with 20 rounds (Salmon et al.,
    2011), for `key` and `counter + i`, each as its low and then its high word.
    So it depends on nothing else, not even on how a sequence is cut into draws.

    An importer keeps both in the buffer `@rnnexport.generator`, and adds to the
    counter what it has drawn. `sizes` has the length if that is dynamic.

    ```mlir
    %first, %second = rnnx.random_bits %key, %counter, %n
        : (i64, i64, index) -> (tensor<?xi32>, tensor<?xi32>)
    ```
  }];
  let arguments = (ins I64:$key, I64:$counter, Variadic<Index>:$sizes);
  let results = (outs 1DTensorOf<[I32]>:$first, 1DTensorOf<[I32]>:$second);
}

#endif // RNNX_OPS_TD
