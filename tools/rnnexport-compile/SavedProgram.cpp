#include "SavedProgram.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Pass/PassManager.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "rnnexport/Target/Compile.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace mlir::rnnexport {

void describeWeights(ModuleOp program, raw_ostream &out) {
  auto spell = [&](StringRef name) -> llvm::json::Value {
    if (auto text = program->getAttrOfType<StringAttr>(name))
      return llvm::toHex(text.getValue());
    return nullptr;
  };
  out << llvm::json::Value(llvm::json::Object{{"file", spell(attr::kWeights)},
                                              {"id", spell(attr::kWeightsId)}})
      << "\n";
}

void renameWeights(ModuleOp program, StringRef file, StringRef id) {
  if (!program->hasAttr(attr::kWeights))
    return;
  MLIRContext *context = program.getContext();
  program->setAttr(attr::kWeights, StringAttr::get(context, file));
  if (id.empty())
    program->removeAttr(attr::kWeightsId);
  else
    program->setAttr(attr::kWeightsId, StringAttr::get(context, id));
}

LogicalResult feedBack(ModuleOp program, ArrayRef<std::string> pairs,
                       ArrayRef<std::string> stored) {
  PassManager passes(program->getName());
  buildContractPipeline(passes);
  passes.addPass(
      createFeedBack({llvm::to_vector(pairs), llvm::to_vector(stored)}));
  return passes.run(program);
}

LogicalResult makeStream(ModuleOp program, StringRef axis,
                         StringRef weightsFolder, StringRef weightsFile) {
  PassManager conversion(program->getName());
  buildContractPipeline(conversion);
  if (failed(conversion.run(program)))
    return failure();

  Attribute file = program->getAttr(attr::kWeights),
            id = program->getAttr(attr::kWeightsId);
  DenseSet<StringAttr> stored;
  for (auto symbol : program.getOps<TensorSymbolOpInterface>())
    if (!symbol.getValueAttr())
      stored.insert(symbol.getSymNameAttr());

  PassManager passes(program->getName());
  passes.addPass(createLoadWeights({weightsFolder.str(), weightsFile.str()}));
  passes.addPass(createStream({axis.str()}));
  if (failed(passes.run(program)))
    return failure();

  for (auto symbol : program.getOps<TensorSymbolOpInterface>())
    if (stored.contains(symbol.getSymNameAttr()))
      symbol.setValueAttr({});
  if (file)
    program->setAttr(attr::kWeights, file);
  if (id)
    program->setAttr(attr::kWeightsId, id);
  return success();
}

LogicalResult printProgram(ModuleOp program, ProgramForm form,
                           StringRef weightsFolder, StringRef weightsFile,
                           raw_ostream &out) {
  if (form == ProgramForm::Bytecode)
    return writeBytecodeToFile(program, out);
  if (form == ProgramForm::Calls) {
    FailureOr<std::string> calls = describeCalls(program);
    if (succeeded(calls))
      out << *calls << "\n";
    return calls;
  }
  if (form == ProgramForm::Whole) {
    PassManager passes(program->getName());
    passes.addPass(createLoadWeights({weightsFolder.str(), weightsFile.str()}));
    if (failed(passes.run(program)))
      return failure();
  }
  program.print(out, OpPrintingFlags().assumeVerified().enableDebugInfo(
                         form == ProgramForm::Text));
  out << "\n";
  return success();
}

} // namespace mlir::rnnexport
