// How Python values become a model's tensors, and its outputs a result.

#ifndef RNNEXPORT_PYTHON_NATIVE_PLAN_H
#define RNNEXPORT_PYTHON_NATIVE_PLAN_H

#include "Objects.h"
#include "rnnexport/Runtime/CInterface.h"

#include <vector>

namespace rnnexport::python {

/// An input, output or state tensor of the model.
struct Port {
  Ref descr;
  int32_t dtype;
  bool isMutated;
  /// Its dtype, rank and shape, with -1 for a size that is not fixed.
  rnnexport_tensor declared;

  /// Describes `value` in `tensor`, if it is an array that the model can use as
  /// it is. Never raises.
  bool view(PyObject *value, rnnexport_tensor &tensor) const;
  /// An uninitialised array of the tensor's shape.
  Ref allocate(const rnnexport_tensor &tensor) const;
  /// The same, and points `output` at it.
  Ref allocateFor(rnnexport_tensor &output) const;
};

bool hasKnownShape(const rnnexport_tensor &tensor);

/// A node of `_structure.py`, as `_plan.py` encodes it.
struct Node {
  enum Kind { Tensor, Scalar, Constant, FixedArray, Tuple, List, Dict } kind;
  size_t index;
  /// The constant or array; a dict's keys; a named tuple's class, or None.
  Ref value;
  std::vector<Node> items;
};

struct Parameter {
  Ref name;
  bool byPosition, byKeyword;
  /// Null if the parameter is required.
  Ref fallback;
  Node node;
};

/// The tensors of one call, and all that keeps their data alive.
struct Inputs {
  explicit Inputs(size_t count)
      : tensors(count), owners(count), scalars(count) {}

  SmallArray<rnnexport_tensor> tensors;
  SmallArray<Ref> owners;
  SmallArray<int64_t> scalars;
  bool hasTorch = false;
};

/// The type `torch.Tensor` once a call has seen one, and null until then.
inline PyObject *torchTensorType = nullptr;

class Plan {
public:
  /// Reads the tuple that `_plan.py` builds. Raises on failure.
  bool read(PyObject *encoded);

  /// Handles the calls that need no conversion. False, with no exception, means
  /// that Python has to convert the arguments or explain what is wrong.
  bool flatten(PyObject *args, PyObject *kwargs, Inputs &flat) const;

  /// Nests the outputs. Unless `wrap` is null, it is called on each tensor.
  Ref nest(Ref *arrays, PyObject *wrap) const {
    return nest(result, arrays, wrap);
  }

  std::vector<Port> inputs, outputs, state;
  /// Whether no call needs to ask for the outputs' shapes.
  bool hasFixedOutputs = false;

private:
  bool flatten(const Node &node, PyObject *value, Inputs &flat) const;
  bool flattenTensor(size_t index, PyObject *value, Inputs &flat) const;
  bool flattenScalar(size_t index, PyObject *value, Inputs &flat) const;
  Ref nest(const Node &node, Ref *arrays, PyObject *wrap) const;

  std::vector<Parameter> parameters;
  Node result;
};

} // namespace rnnexport::python

#endif // RNNEXPORT_PYTHON_NATIVE_PLAN_H
