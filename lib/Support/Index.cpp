#include "Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::rnnexport;

Index::Index(ImplicitLocOpBuilder &builder, OpFoldResult value)
    : builder(&builder),
      value(getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value)) {
}

Index::Index(ImplicitLocOpBuilder &builder, int64_t value)
    : Index(builder, builder.getIndexAttr(value)) {}

OpFoldResult Index::folded() const { return getAsOpFoldResult(value); }

template <typename OpT>
Index Index::apply(Value other) const {
  return {*builder, builder->createOrFold<OpT>(value, other)};
}

Index Index::operator+(Value other) const {
  return apply<arith::AddIOp>(other);
}
Index Index::operator-(Value other) const {
  return apply<arith::SubIOp>(other);
}
Index Index::operator*(Value other) const {
  return apply<arith::MulIOp>(other);
}
Index Index::operator/(Value other) const {
  return apply<arith::DivUIOp>(other);
}
Index Index::operator%(Value other) const {
  return apply<arith::RemUIOp>(other);
}

Index Index::ceilDiv(Value other) const { return (*this + other - 1) / other; }
Index Index::min(Value other) const { return apply<arith::MinSIOp>(other); }
Index Index::max(Value other) const { return apply<arith::MaxSIOp>(other); }
