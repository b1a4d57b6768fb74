// Parsers and printers of the loops.

#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"

using namespace mlir;
using namespace mlir::rnnexport;

using Arguments = SmallVector<OpAsmParser::Argument>;

/// Parses `: type` and adds the operand that came before it.
static ParseResult parseTypeOf(OpAsmParser &parser,
                               const OpAsmParser::UnresolvedOperand &operand,
                               OperationState &state) {
  Type type;
  return failure(parser.parseColonType(type) ||
                 parser.resolveOperand(operand, type, state.operands));
}

/// Parses `(%argument = %init : type, ...)`.
static ParseResult parseCarried(OpAsmParser &parser, OperationState &state,
                                Arguments &arguments) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    OpAsmParser::UnresolvedOperand init;
    if (parser.parseArgument(arguments.emplace_back()) || parser.parseEqual() ||
        parser.parseOperand(init) || parseTypeOf(parser, init, state))
      return failure();
    arguments.back().type = state.operands.back().getType();
    state.addTypes(arguments.back().type);
    return success();
  });
}

static void printCarried(OpAsmPrinter &printer, CarryingLoopOpInterface loop) {
  printer << "(";
  llvm::interleaveComma(
      llvm::zip_equal(loop.getCarriedArguments(loop->getRegion(0)),
                      loop.getCarriedInits().getAsOperandRange()),
      printer, [&](auto pair) {
        auto [argument, init] = pair;
        printer << argument << " = " << init << " : " << init.getType();
      });
  printer << ")";
}

/// Parses what comes between a loop's operands and its first region.
static ParseResult parseLoopAttributes(OpAsmParser &parser,
                                       OperationState &state) {
  if (succeeded(parser.parseOptionalKeyword("resizes"))) {
    Attribute resizes = DenseI64ArrayAttr::parse(parser, Type());
    if (!resizes)
      return failure();
    state.addAttribute("resizes", resizes);
  }
  return parser.parseOptionalAttrDictWithKeyword(state.attributes);
}

static void printLoopAttributes(OpAsmPrinter &printer,
                                CarryingLoopOpInterface loop) {
  if (DenseI64ArrayAttr resizes = loop.getResizesAttr()) {
    printer << " resizes ";
    resizes.print(printer);
  }
  printer.printOptionalAttrDictWithKeyword(
      loop->getDiscardableAttrDictionary().getValue());
  printer << " ";
}

ParseResult WhileOp::parse(OpAsmParser &parser, OperationState &result) {
  Arguments arguments;
  return failure(parseCarried(parser, result, arguments) ||
                 parseLoopAttributes(parser, result) ||
                 parser.parseRegion(*result.addRegion(), arguments) ||
                 parser.parseKeyword("do") ||
                 parser.parseRegion(*result.addRegion()));
}

void WhileOp::print(OpAsmPrinter &p) {
  p << " ";
  printCarried(p, *this);
  printLoopAttributes(p, *this);
  p.printRegion(getTest(), /*printEntryBlockArgs=*/false);
  p << " do ";
  p.printRegion(getBody());
}

/// Parses `(%prefix along axis : type -> result type, ...)`.
static ParseResult parsePrefixes(OpAsmParser &parser, OperationState &state,
                                 SmallVectorImpl<int64_t> &axes) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    OpAsmParser::UnresolvedOperand prefix;
    return failure(parser.parseOperand(prefix) ||
                   parser.parseKeyword("along") ||
                   parser.parseInteger(axes.emplace_back()) ||
                   parseTypeOf(parser, prefix, state) || parser.parseArrow() ||
                   parser.parseType(state.types.emplace_back()));
  });
}

ParseResult LoopForOp::parse(OpAsmParser &parser, OperationState &result) {
  Builder &builder = parser.getBuilder();
  Arguments arguments(1);
  arguments[0].type = builder.getIndexType();
  OpAsmParser::UnresolvedOperand operand;
  if (parser.parseArgument(arguments[0]) || parser.parseKeyword("to") ||
      parser.parseOperand(operand) ||
      parser.resolveOperand(operand, builder.getIndexType(), result.operands))
    return failure();

  bool hasProceed = succeeded(parser.parseOptionalKeyword("while"));
  if (hasProceed &&
      (parser.parseLParen() || parser.parseOperand(operand) ||
       parseTypeOf(parser, operand, result) || parser.parseRParen()))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("carry")) &&
      parseCarried(parser, result, arguments))
    return failure();
  SmallVector<int64_t> axes;
  if (succeeded(parser.parseOptionalKeyword("concat")) &&
      parsePrefixes(parser, result, axes))
    return failure();

  Properties &properties = result.getOrAddProperties<Properties>();
  properties.axes = builder.getDenseI64ArrayAttr(axes);
  properties.operandSegmentSizes = {1, hasProceed ? 1 : 0,
                                    static_cast<int32_t>(arguments.size() - 1),
                                    static_cast<int32_t>(axes.size())};
  return failure(parseLoopAttributes(parser, result) ||
                 parser.parseRegion(*result.addRegion(), arguments));
}

void LoopForOp::print(OpAsmPrinter &p) {
  p << " " << getIteration() << " to " << getTripCount();
  if (Value proceed = getProceed())
    p << " while(" << proceed << " : " << proceed.getType() << ")";
  if (!getInits().empty()) {
    p << " carry";
    printCarried(p, *this);
  }
  if (!getPrefixes().empty()) {
    p << " concat(";
    llvm::interleaveComma(
        llvm::zip_equal(getPrefixes(), getAxes(), getConcatenated()), p,
        [&](auto entry) {
          auto [prefix, axis, whole] = entry;
          p << prefix << " along " << axis << " : " << prefix.getType()
            << " -> " << whole.getType();
        });
    p << ")";
  }
  printLoopAttributes(p, *this);
  p.printRegion(getBody(), /*printEntryBlockArgs=*/false);
}
