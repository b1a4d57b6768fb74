#ifndef RNNEXPORT_INTERFACES_TD
#define RNNEXPORT_INTERFACES_TD

include "mlir/IR/OpBase.td"

class RNNExport_Interface<string name> : OpInterface<name> {
  let cppNamespace = "::mlir::rnnexport";
}

class OperandGetter<string name>
    : InterfaceMethod<"The operand, or null.", "::mlir::Value", name, (ins),
                      "", "return {};">;

def RNNExport_RecurrentOpInterface
    : RNNExport_Interface<"RecurrentOpInterface"> {
  let description = "A recurrent layer or cell.";
  let methods = [
    OperandGetter<"getInput">, OperandGetter<"getHidden">,
    OperandGetter<"getCell">, OperandGetter<"getInputWeights">,
    OperandGetter<"getRecurrentWeights">, OperandGetter<"getInputBias">,
    OperandGetter<"getRecurrentBias">, OperandGetter<"getProjection">,
    OperandGetter<"getPeepholes">, OperandGetter<"getLengths">,
    InterfaceMethod<"", "::mlir::FloatAttr", "getClipAttr">,
    InterfaceMethod<"", "bool", "getReverse", (ins), "", "return false;">,
    InterfaceMethod<"", "int64_t", "getGateCount">,
  ];
  let extraClassDeclaration = [{
    /// The hidden state, then the cell state if there is one.
    ::mlir::OperandRange getStates() {
      return getOperation()->getOperands().slice(1, getCell() ? 2 : 1);
    }
    /// Whether the op takes a sequence, and returns one before its states.
    bool isLayer() {
      return getOperation()->getNumResults() > getStates().size();
    }
    /// H, the width of one gate.
    int64_t getGateSize() {
      return ::llvm::cast<::mlir::ShapedType>(getStates().back().getType())
          .getDimSize(1);
    }
  }];
  let verify = "return ::mlir::rnnexport::detail::verifyRecurrentOp($_op);";
}

def RNNExport_CarryingLoopOpInterface
    : RNNExport_Interface<"CarryingLoopOpInterface"> {
  let description = [{
    A loop that passes one list of values through all its regions. They are the
    last arguments of each region, and the loop's first results.
  }];
  let methods = [
    InterfaceMethod<"The values on entry.", "::mlir::MutableOperandRange",
                    "getCarriedInits">,
    InterfaceMethod<"The values that a region passes on.",
                    "::mlir::MutableOperandRange", "getCarriedOutgoing",
                    (ins "::mlir::Region &":$region)>,
    InterfaceMethod<"", "::mlir::DenseI64ArrayAttr", "getResizesAttr">,
    InterfaceMethod<"", "void", "setResizesAttr",
                    (ins "::mlir::DenseI64ArrayAttr":$positions)>,
  ];
  let extraClassDeclaration = [{
    unsigned getNumCarried() { return getCarriedInits().size(); }
    ::mlir::Block::BlockArgListType getCarriedArguments(::mlir::Region &region) {
      return region.getArguments().take_back(getNumCarried());
    }
    /// Whether a carried value's run-time sizes may change.
    bool mayResize(unsigned position);
  }];
}

def RNNExport_TensorSymbolOpInterface
    : RNNExport_Interface<"TensorSymbolOpInterface"> {
  let description = "A named tensor: a parameter, a buffer or a constant.";
  let methods = [
    InterfaceMethod<"", "::mlir::StringAttr", "getSymNameAttr">,
    InterfaceMethod<"", "::mlir::RankedTensorType", "getTensorType", (ins),
        "return ::llvm::cast<::mlir::RankedTensorType>($_op.getType());">,
    InterfaceMethod<"", "::mlir::ElementsAttr", "getValueAttr">,
    InterfaceMethod<"", "void", "setValueAttr",
                    (ins "::mlir::ElementsAttr":$value)>,
    InterfaceMethod<"", "::mlir::StringAttr", "getDtypeAttr">,
  ];
  let verify = "return ::mlir::rnnexport::detail::verifyTensorSymbol($_op);";
}

def RNNExport_StreamableOpInterface
    : RNNExport_Interface<"StreamableOpInterface"> {
  let description = [{
    An op that `--rnnexport-stream` can run on chunks of a recording.
    Elementwise ops need not implement it.
  }];
  let methods = [
    InterfaceMethod<"Called if an operand has a time axis.", "void",
                    "describeTime",
                    (ins "::mlir::rnnexport::TimeRule &":$rule)>,
  ];
}

#endif // RNNEXPORT_INTERFACES_TD
