// How floats flow through a function on buffers, and how small they can be.

#ifndef RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALS_FLOW_H
#define RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALS_FLOW_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/EquivalenceClasses.h"

#include <deque>

namespace mlir::rnnexport {

/// Magnitudes are powers of two, given by their exponent. This one is beyond
/// every type's range.
constexpr int kBeyondFloats = 1 << 12;

/// The magnitudes of a constant's elements.
struct Magnitudes {
  int leastNonzero = kBeyondFloats, greatest = -kBeyondFloats;
  bool hasZero = false;
};

/// A float that an op computes, or a place that only passes floats on: a
/// buffer with all its views, or a value that control flow selects.
struct FlowNode {
  /// The magnitude under which a float of this type is subnormal.
  int leastNormal() const;
  int precision() const;

  /// The node whose floats these are, behind any places with one source.
  const FlowNode *origin() const;
  /// What is known of the origin, if that is a constant.
  const std::optional<Magnitudes> &asConstant() const {
    return origin()->constant;
  }

  /// Null for a place. The inputs of an op are its float operands, and those of
  /// a product only its rows.
  Operation *op = nullptr;
  FloatType type;
  SmallVector<FlowNode *, 2> inputs, users;
  std::optional<Magnitudes> constant;
  bool isArgument = false;
  /// Unless it is zero, the float is at least this large, or is the exact
  /// difference of two that are.
  int floor = -kBeyondFloats;
};

/// Ignores the order of ops, so a recurrence is a cycle, whether it goes round
/// a loop or from one call to the next. An op that turns floats into an integer
/// or a bool has a node too, with no users.
class FlowGraph {
public:
  explicit FlowGraph(func::FuncOp function);

  std::deque<FlowNode> &getNodes() { return nodes; }
  ArrayRef<FlowNode *> getResults() const { return results; }
  FlowNode *lookup(Value value) const { return known.lookup(placeOf(value)); }

private:
  Value placeOf(Value value) const;
  FlowNode *nodeOf(Value value);
  void joinViews(func::FuncOp function);
  void addFlows(Operation *op);
  void addInterface(func::FuncOp function);
  void findFloors();

  std::deque<FlowNode> nodes;
  llvm::EquivalenceClasses<Value> views;
  DenseMap<Value, FlowNode *> known;
  SmallVector<FlowNode *> results;
};

/// Whether the op is a packed product, or the multiplication in another.
bool isProductOfMatrices(Operation *op);

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_CODEGEN_CPU_SUBNORMALS_FLOW_H
