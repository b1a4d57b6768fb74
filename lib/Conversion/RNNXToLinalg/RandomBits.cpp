// Threefry needs only 32-bit sums, rotations and exclusive ors, which the
// vectors of every target have.

#include "Lowering.h"

using namespace mlir;
using namespace mlir::rnnx;

using Words = SmallVector<Value>;

static Words wordsOf(Emitter &b, Value wide) {
  Value high =
      b.emit<arith::ShRUIOp>(wide, b.emit<arith::ConstantIntOp>(32, 64));
  return {b.emit<arith::TruncIOp>(b.getI32Type(), wide),
          b.emit<arith::TruncIOp>(b.getI32Type(), high)};
}

static Words threefry(Emitter &b, Words key, Words x) {
  constexpr int64_t kParity = 0x1BD11BDA, kRounds = 20, kRoundsPerKey = 4;
  constexpr std::array<int64_t, 8> kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  auto word = [&](int64_t value) {
    return b.emit<arith::ConstantIntOp>(value, 32);
  };
  key.push_back(b.emit<arith::XOrIOp>(b.emit<arith::XOrIOp>(key[0], key[1]),
                                      word(kParity)));
  auto addKey = [&](int64_t turn) {
    x[0] = b.emit<arith::AddIOp>(x[0], key[turn % 3]);
    x[1] = b.emit<arith::AddIOp>(
        x[1], b.emit<arith::AddIOp>(key[(turn + 1) % 3], word(turn)));
  };
  addKey(0);
  for (int64_t round : llvm::seq(kRounds)) {
    int64_t bits = kRotations[round % kRotations.size()];
    x[0] = b.emit<arith::AddIOp>(x[0], x[1]);
    Value left = b.emit<arith::ShLIOp>(x[1], word(bits));
    Value right = b.emit<arith::ShRUIOp>(x[1], word(32 - bits));
    x[1] = b.emit<arith::XOrIOp>(b.emit<arith::OrIOp>(left, right), x[0]);
    if ((round + 1) % kRoundsPerKey == 0)
      addKey((round + 1) / kRoundsPerKey);
  }
  return x;
}

static LogicalResult lowerRandomBits(RandomBitsOp op,
                                     PatternRewriter &rewriter) {
  Emitter b(op, rewriter);
  ValueRange bits =
      b.mapMany({}, b.resultSizes(), b.getI32Type(), 2, [&](ValueRange) {
        Value position =
            b.emit<arith::IndexCastOp>(b.getI64Type(), b.iteration(1).front());
        Words key = wordsOf(b, op.getKey());
        return threefry(
            b, key,
            wordsOf(b, b.emit<arith::AddIOp>(op.getCounter(), position)));
      });
  Type type = op.getFirst().getType();
  rewriter.replaceOp(op, {b.castTo(type, bits[0]), b.castTo(type, bits[1])});
  return success();
}

void rnnx::populateRandomLowerings(RewritePatternSet &patterns) {
  patterns.add(lowerRandomBits);
}
