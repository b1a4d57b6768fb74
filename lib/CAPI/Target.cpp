#include "rnnexport-c/Target.h"

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/Verifier.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/Transforms/Passes.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "rnnexport/Target/Compile.h"
#include "rnnexport/Target/Package.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::rnnexport;

static std::string valueOr(MlirStringRef text, const std::string &fallback) {
  return text.length == 0 ? fallback : unwrap(text).str();
}

static LogicalResult addStateAndStream(ModuleOp program,
                                       const MlirRNNExportCompileOptions &given,
                                       const std::string &weightsFolder) {
  if (given.numState == 0 && given.stream.length == 0)
    return success();
  FeedBackOptions state;
  for (MlirStringRef pair : ArrayRef(given.state, given.numState))
    state.pairs.push_back(unwrap(pair).str());
  PassManager passes(program->getName());
  buildFromUpstreamPipeline(passes);
  passes.addPass(createCheckContract());
  if (!state.pairs.empty())
    passes.addPass(createFeedBack(std::move(state)));
  if (given.stream.length != 0) {
    passes.addPass(createLoadWeights({weightsFolder, /*file=*/""}));
    passes.addPass(createStream({unwrap(given.stream).str()}));
  }
  return passes.run(program);
}

static LogicalResult compile(ModuleOp program, StringRef path,
                             const MlirRNNExportCompileOptions &given) {
  DialectRegistry registry;
  registerCompilerDialects(registry);
  program.getContext()->appendDialectRegistry(registry);
  // The passes assume a valid program, and C builds ops without any check.
  if (failed(verify(program)))
    return failure();

  CompileOptions options;
  options.target = valueOr(given.target, options.target);
  options.weightsFolder = valueOr(given.weightsFolder, options.weightsFolder);
  options.threads = given.threads;
  options.quantize = given.quantize.length != 0;
  options.quantizeFormat = unwrap(given.quantize).str();
  if (llvm::Error error = checkCompanionsOf(path, options.target))
    return emitError(program.getLoc(), llvm::toString(std::move(error)));
  OwningOpRef<ModuleOp> copy = program.clone();
  if (failed(addStateAndStream(*copy, given, options.weightsFolder)))
    return failure();
  std::unique_ptr<llvm::MemoryBuffer> object = compileToObject(*copy, options);
  if (!object)
    return failure();

  std::string name =
      valueOr(given.name, toModelName(llvm::sys::path::stem(path)));
  if (llvm::Error error = writeLibrary(*object, name, path))
    return emitError(program.getLoc(), llvm::toString(std::move(error)));
  return success();
}

MlirLogicalResult
mlirRNNExportCompileToLibrary(MlirModule program, MlirStringRef path,
                              MlirRNNExportCompileOptions options) {
  return wrap(compile(unwrap(program), unwrap(path), options));
}
