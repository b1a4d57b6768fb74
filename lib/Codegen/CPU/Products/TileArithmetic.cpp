#include "TileArithmetic.h"

#include "Codegen/CPU/MultiplyAdd.h"
#include "Dialect/Abi/IR/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rnnexport;

VectorType TileArithmetic::vectorOf(Type element) const {
  return VectorType::get(format.lanes(), element);
}

/// A register of 32-bit lanes, seen as narrower integers.
VectorType TileArithmetic::splitLanes(unsigned bits) const {
  return VectorType::get(format.lanes() * 32 / bits,
                         builder.getIntegerType(bits));
}

Value TileArithmetic::intrinsic(const Twine &name, Type result,
                                ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(
             builder, result, builder.getStringAttr("llvm." + name), operands)
      .getResult(0);
}

Type TileArithmetic::rowUnit() const {
  return format.isDot() ? builder.getIntegerType(32 * format.passes())
                        : format.element;
}

/// Minus the sums of the columns' weights, shifted left so far.
Value TileArithmetic::weightSums(Header header, uint32_t shift) {
  return builder.createOrFold<arith::ShRSIOp>(
      arith::BitcastOp::create(builder, splitLanes(32),
                               header(PanelFormat::kOffset)),
      words(kWeightSumShift - shift));
}

Value TileArithmetic::laneByLane(ValueRange vectors,
                                 function_ref<Value(ValueRange)> compute) {
  SmallVector<Value> results;
  for (int64_t lane : llvm::seq(format.lanes()))
    results.push_back(
        compute(llvm::map_to_vector(vectors, [&](Value vector) -> Value {
          return vector::ExtractOp::create(builder, vector, lane);
        })));
  return vector::FromElementsOp::create(
      builder, vectorOf(results.front().getType()), results);
}

Value TileArithmetic::multiplyAdd(Value a, Value b, Value c) {
  auto compute = [&](ValueRange each) {
    return buildMultiplyAdd(builder, format.target, each[0], each[1], each[2]);
  };
  return format.avoidsVectors ? laneByLane({a, b, c}, compute)
                              : compute({a, b, c});
}

Value TileArithmetic::start(Header header) {
  if (format.storage().isFloat())
    return header(PanelFormat::kBias);
  VectorType type =
      vectorOf(format.isDot() ? builder.getI32Type() : format.element);
  if (format.rowShift() != 0)
    return weightSums(header, llvm::Log2_64(format.rowShift()));
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

Value TileArithmetic::spread(Value rowUnit) {
  Value lanes = vector::BroadcastOp::create(
      builder,
      VectorType::get(format.lanes() / format.passes(), rowUnit.getType()),
      rowUnit);
  if (!format.isDot())
    return lanes;
  return vector::BitCastOp::create(builder, splitLanes(format.rowBits()),
                                   lanes);
}

Value TileArithmetic::words(uint32_t each) {
  return arith::ConstantOp::create(
      builder, DenseElementsAttr::get(splitLanes(32), APInt(32, each)));
}

/// Without an instruction, LLVM would call a function for each weight.
Value TileArithmetic::widenFloat16(Value halves) {
  using namespace arith;
  VectorType type = vectorOf(format.element);
  if (format.target.getWidensFloat16())
    return ExtFOp::create(builder, type, halves);
  Value bits = ExtSIOp::create(
      builder, splitLanes(32),
      BitcastOp::create(builder, vectorOf(builder.getI16Type()), halves));
  Value magnitude = AndIOp::create(
      builder, ShLIOp::create(builder, bits, words(13)), words(0x0FFFE000));
  auto withExponent = [&](uint32_t added) -> Value {
    return BitcastOp::create(
        builder, type, AddIOp::create(builder, magnitude, words(added << 23)));
  };
  // Read as a subnormal number, a normal one would be larger than it is.
  Value normal = withExponent(112);
  Value subnormal =
      SubFOp::create(builder, withExponent(113),
                     BitcastOp::create(builder, type, words(113U << 23)));
  Value finite = SelectOp::create(
      builder, CmpFOp::create(builder, CmpFPredicate::OLT, subnormal, normal),
      subnormal, normal);
  Value isSpecial =
      CmpIOp::create(builder, CmpIPredicate::sge, magnitude, words(0x0F800000));
  Value highBits = OrIOp::create(
      builder, AndIOp::create(builder, bits, words(0x80000000)),
      SelectOp::create(builder, isSpecial, words(0x7F800000), words(0)));
  return BitcastOp::create(
      builder, type,
      OrIOp::create(builder, BitcastOp::create(builder, splitLanes(32), finite),
                    highBits));
}

Value TileArithmetic::widenBFloat16(Value line, int64_t vector) {
  Value bits = vector::BitCastOp::create(builder, splitLanes(32), line);
  if (vector == 0)
    bits = arith::ShLIOp::create(builder, bits, words(16));
  else
    bits = arith::AndIOp::create(builder, bits, words(0xFFFF0000));
  return arith::BitcastOp::create(builder, vectorOf(format.element), bits);
}

Value TileArithmetic::widen(Value storedWeights, int64_t vector, int64_t pass,
                            Header header) {
  VectorType type = vectorOf(format.element);
  switch (format.encoding) {
  case Encoding::Float:
    return storedWeights;
  case Encoding::Half:
    return widenFloat16(storedWeights);
  case Encoding::BFloat:
    return widenBFloat16(storedWeights, vector);
  case Encoding::Bytes:
    return arith::SIToFPOp::create(builder, type, storedWeights);
  case Encoding::OffsetBytes:
    return arith::SubFOp::create(
        builder, arith::SIToFPOp::create(builder, type, storedWeights),
        header(PanelFormat::kOffset));
  case Encoding::Dot:
  case Encoding::OffsetDot:
  case Encoding::WordDot:
  case Encoding::OffsetWordDot:
    VectorType wide = splitLanes(format.rowBits());
    Value bytes = vector::BitCastOp::create(
        builder, wide.clone(builder.getI8Type()), storedWeights);
    if (bytes.getType() == wide)
      return bytes;
    Value widened = arith::ExtSIOp::create(builder, wide, bytes);
    if (!format.subtractsZeroPoints())
      return widened;
    Value zeroPoints = header(PanelFormat::kOffset);
    auto columns =
        llvm::map_to_vector(llvm::seq(format.lanes()), [&](int64_t lane) {
          return (pass * format.lanes() + lane) / format.passes();
        });
    zeroPoints = builder.createOrFold<vector::ShuffleOp>(zeroPoints, zeroPoints,
                                                         columns);
    return arith::SubIOp::create(
        builder, widened, vector::BitCastOp::create(builder, wide, zeroPoints));
  }
  llvm_unreachable("unknown encoding");
}

/// The even bytes of a word make one pair, and the odd ones another.
Value TileArithmetic::dotInScalars(Value sum, Value row, Value weights) {
  rnnabi::DotsAttr dots = format.target.getDots();
  Type word = builder.getI32Type();
  auto pair = [&](Value bytes, int64_t first) {
    Value turned = LLVM::FshrOp::create(
        builder, bytes, bytes,
        arith::ConstantIntOp::create(builder, 8 * first, 32));
    return intrinsic(dots.getScalarBytes(), word, turned);
  };
  auto asWords = [&](Value bytes) -> Value {
    return vector::BitCastOp::create(builder, splitLanes(32), bytes);
  };
  Value elements = vector::ExtractOp::create(builder, asWords(row), 0);
  return laneByLane({sum, asWords(weights)}, [&](ValueRange lane) {
    Value total = lane[0];
    for (int64_t first : {0, 1})
      total = intrinsic(dots.getScalarPairs(), word,
                        {pair(elements, first), pair(lane[1], first), total});
    return total;
  });
}

Value TileArithmetic::accumulateAcross(Value sum, Value row, Value weights) {
  // Not unsigned, not subtracting, and not exchanging lanes.
  Value no = arith::ConstantIntOp::create(builder, 0, 32);
  return intrinsic(format.target.getDots().getAcross(), sum.getType(),
                   {no, no, no, sum, row, weights});
}

Value TileArithmetic::dot(Value sum, Value row, Value weights) {
  rnnabi::DotsAttr dots = format.target.getDots();
  if (!dots.getScalarPairs().empty())
    return dotInScalars(sum, row, weights);
  if (format.rowBits() == 8 && !dots.getBytes().empty()) {
    // Where the order is free, the last operand can be one lane of a register.
    if (dots.getSignedRows())
      std::swap(row, weights);
    return intrinsic(dots.getBytes(), sum.getType(), {sum, row, weights});
  }
  if (format.rowBits() == 8) {
    // The sums of pairs then only have to be added in pairs again.
    row = intrinsic(dots.getBytePairs(), splitLanes(16), {row, weights});
    weights = arith::ConstantOp::create(
        builder, DenseElementsAttr::get(splitLanes(16), int16_t{1}));
  }
  return arith::AddIOp::create(
      builder, sum,
      intrinsic(dots.getWordPairs(), sum.getType(), {row, weights}));
}

Value TileArithmetic::accumulate(Value sum, Value spreadRow, Value weights) {
  if (format.isDot())
    return dot(sum, spreadRow, weights);
  return multiplyAdd(spreadRow, weights, sum);
}

Value TileArithmetic::joinPasses(Value first, Value second) {
  auto lanes = vector::DeinterleaveOp::create(
      builder, vector::ShuffleOp::create(
                   builder, first, second,
                   llvm::to_vector(llvm::seq(2 * format.lanes()))));
  return arith::AddIOp::create(builder, lanes.getRes1(), lanes.getRes2());
}

Value TileArithmetic::finish(Value sum, Header header, Value rowScale) {
  if (format.storage().isFloat())
    return sum;
  if (format.hasRowZeroPoints()) {
    Type word = builder.getI32Type();
    Value half = arith::ConstantIntOp::create(builder, 32, 64);
    Value zeroPoint = arith::TruncIOp::create(
        builder, word, arith::ShRUIOp::create(builder, rowScale, half));
    rowScale = arith::BitcastOp::create(
        builder, format.element,
        arith::TruncIOp::create(builder, word, rowScale));
    sum = arith::AddIOp::create(
        builder, sum,
        arith::MulIOp::create(
            builder, weightSums(header, /*shift=*/0),
            vector::BroadcastOp::create(builder, splitLanes(32), zeroPoint)));
  }
  if (rowScale) {
    VectorType type = vectorOf(format.element);
    sum = arith::MulFOp::create(
        builder, arith::SIToFPOp::create(builder, type, sum),
        vector::BroadcastOp::create(builder, type, rowScale));
  }
  return multiplyAdd(sum, header(PanelFormat::kScale),
                     header(PanelFormat::kBias));
}
