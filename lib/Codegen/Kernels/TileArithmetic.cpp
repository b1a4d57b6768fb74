#include "TileArithmetic.h"

#include "../Support.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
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
  return format.encoding == Encoding::Dot ? format.storage() : format.element;
}

Value TileArithmetic::start(Header header) {
  if (format.storage().isFloat())
    return header(PanelFormat::kBias);
  VectorType type = vectorOf(rowUnit());
  if (format.shiftsRows())
    return arith::BitcastOp::create(builder, type,
                                    header(PanelFormat::kOffset));
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

Value TileArithmetic::spread(Value rowUnit) {
  Value lanes = vector::BroadcastOp::create(
      builder, vectorOf(rowUnit.getType()), rowUnit);
  if (format.encoding != Encoding::Dot)
    return lanes;
  Value bytes = vector::BitCastOp::create(builder, splitLanes(8), lanes);
  if (!format.shiftsRows())
    return bytes;
  auto signBits = DenseElementsAttr::get(splitLanes(8), int8_t{-128});
  return arith::XOrIOp::create(builder, bytes,
                               arith::ConstantOp::create(builder, signBits));
}

Value TileArithmetic::widen(Value storedWeights, Header header) {
  VectorType type = vectorOf(format.element);
  switch (format.encoding) {
  case Encoding::Float:
    return storedWeights;
  case Encoding::Half:
    return arith::ExtFOp::create(builder, type, storedWeights);
  case Encoding::Bytes:
    return arith::SIToFPOp::create(builder, type, storedWeights);
  case Encoding::OffsetBytes:
    return arith::SubFOp::create(
        builder, arith::SIToFPOp::create(builder, type, storedWeights),
        header(PanelFormat::kOffset));
  case Encoding::Dot:
    return vector::BitCastOp::create(builder, splitLanes(8), storedWeights);
  }
  llvm_unreachable("unknown encoding");
}

Value TileArithmetic::dot(Value sum, Value row, Value weights) {
  if (format.target.isArm())
    return intrinsic("aarch64.neon.sdot", sum.getType(), {sum, weights, row});
  if (format.shiftsRows())
    return intrinsic("x86.avx512.vpdpbusd." + Twine(32 * format.lanes()),
                     sum.getType(), {sum, row, weights});

  // The row's signs move to the weights. With both within 127 of zero, a sum of
  // two products fits in 16 bits, so `pmaddubsw` cannot saturate.
  bool isAvx = format.lanes() == 8;
  Value flipped =
      intrinsic(isAvx ? "x86.avx2.psign.b" : "x86.ssse3.psign.b.128",
                weights.getType(), {weights, row});
  Value pairs =
      intrinsic(isAvx ? "x86.avx2.pmadd.ub.sw" : "x86.ssse3.pmadd.ub.sw.128",
                splitLanes(16), {math::AbsIOp::create(builder, row), flipped});
  Value ones = arith::ConstantOp::create(
      builder, DenseElementsAttr::get(splitLanes(16), int16_t{1}));
  return arith::AddIOp::create(
      builder, sum,
      intrinsic(isAvx ? "x86.avx2.pmadd.wd" : "x86.sse2.pmadd.wd",
                sum.getType(), {pairs, ones}));
}

Value TileArithmetic::accumulate(Value sum, Value spreadRow, Value weights) {
  if (format.encoding == Encoding::Dot)
    return dot(sum, spreadRow, weights);
  return buildMultiplyAdd(builder, format.target, spreadRow, weights, sum);
}

Value TileArithmetic::finish(Value sum, Header header, Value rowScale) {
  if (format.storage().isFloat())
    return sum;
  if (rowScale) {
    VectorType type = vectorOf(format.element);
    sum = arith::MulFOp::create(
        builder, arith::SIToFPOp::create(builder, type, sum),
        vector::BroadcastOp::create(builder, type, rowScale));
  }
  return buildMultiplyAdd(builder, format.target, sum,
                          header(PanelFormat::kScale),
                          header(PanelFormat::kBias));
}
