#include "Audio.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include "dialect-defs.inc"
#define GET_OP_CLASSES
#include "op-defs.inc"

using namespace mlir;

void audio::AudioDialect::initialize() {
  addOperations<CompressOp, HalveOp, SmoothOp>();
}

void audio::HalveOp::describeTime(rnnexport::TimeRule &rule) {
  rule.window(/*span=*/3, /*stride=*/2);
  rule.follow(getResult(), 0);
}

void audio::SmoothOp::describeTime(rnnexport::TimeRule &rule) {
  rule.follow(getOutput(), 0);
  rule.carry(getInitialMutable(), getLast());
}

static void lowerCompress(audio::CompressOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value x = op.getInput();
  Value magnitude = math::AbsFOp::create(builder, x);
  Value level = math::Log1pOp::create(builder, magnitude);
  op.replaceAllUsesWith(
      math::CopySignOp::create(builder, level, x).getResult());
  op.erase();
}

static void lowerHalve(audio::HalveOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto index = [&](int64_t number) -> Value {
    return arith::ConstantIndexOp::create(builder, number);
  };
  Value x = op.getInput();
  // A chunk may be too short for any window.
  Value length = arith::MaxSIOp::create(
      builder, tensor::DimOp::create(builder, x, 0), index(1));
  Value steps = arith::DivSIOp::create(
      builder, arith::SubIOp::create(builder, length, index(1)), index(2));
  auto tap = [&](int64_t offset) -> Value {
    return tensor::ExtractSliceOp::create(builder, x, index(offset), steps,
                                          index(2));
  };
  Value sum = tap(0);
  for (int64_t offset : {1, 2})
    sum = arith::AddFOp::create(builder, sum, tap(offset));
  op.replaceAllUsesWith(
      builder.createOrFold<tensor::CastOp>(op.getType(), sum));
  op.erase();
}

static void lowerSmooth(audio::SmoothOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value x = op.getInput();
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value steps = tensor::DimOp::create(builder, x, 0);
  Value first =
      tensor::ExtractOp::create(builder, op.getInitial(), ValueRange());
  auto step = [&](OpBuilder &body, Location loc, Value t, ValueRange carried) {
    Value kept = arith::MulFOp::create(body, loc, op.getDecay(), carried[1]);
    Value sample = tensor::ExtractOp::create(body, loc, x, t);
    Value next = arith::AddFOp::create(body, loc, kept, sample);
    Value y = tensor::InsertOp::create(body, loc, next, carried[0], t);
    scf::YieldOp::create(body, loc, ValueRange{y, next});
  };
  auto loop =
      scf::ForOp::create(builder, zero, steps, one, ValueRange{x, first}, step);
  op.getOutput().replaceAllUsesWith(builder.createOrFold<tensor::CastOp>(
      op.getOutput().getType(), loop.getResult(0)));
  op.getLast().replaceAllUsesWith(tensor::FromElementsOp::create(
      builder, op.getLast().getType(), loop.getResult(1)));
  op.erase();
}

void audio::lowerOps(ModuleOp program) {
  program.getContext()
      ->loadDialect<arith::ArithDialect, math::MathDialect, scf::SCFDialect,
                    tensor::TensorDialect>();
  program.walk(lowerCompress);
  program.walk(lowerHalve);
  program.walk(lowerSmooth);
}
