// A compiler with its own dialect and its own back end. It uses rnnexport only
// to lower recurrence and control flow to linalg.
//
// usage: audio-host PROGRAM.mlir SAMPLE...

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/ExecutionEngine/CRunnerUtils.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "llvm/Support/TargetSelect.h"

#include "dialect-decls.inc"
#include "dialect-defs.inc"
#define GET_OP_CLASSES
#include "op-decls.inc"
#define GET_OP_CLASSES
#include "op-defs.inc"

using namespace mlir;

void audio::AudioDialect::initialize() { addOperations<CompressOp>(); }

static void lowerCompress(audio::CompressOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value x = op.getInput();
  Value magnitude = math::AbsFOp::create(builder, x);
  Value level = math::Log1pOp::create(builder, magnitude);
  op.replaceAllUsesWith(
      math::CopySignOp::create(builder, level, x).getResult());
  op.erase();
}

constexpr llvm::StringLiteral kBackEnd =
    "convert-elementwise-to-linalg,"
    "one-shot-bufferize{bufferize-function-boundaries "
    "allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},"
    "canonicalize, buffer-deallocation-pipeline,"
    "convert-bufferization-to-memref, convert-linalg-to-loops,"
    "expand-strided-metadata, lower-affine, convert-scf-to-cf,"
    "func.func(llvm-request-c-wrappers), convert-to-llvm,"
    "reconcile-unrealized-casts";

static LogicalResult lower(ModuleOp program) {
  // A host can edit our ops before it lowers them.
  constexpr double kGateLimit = 1.5;
  program.walk([](rnnexport::LSTMOp layer) {
    layer.setClipAttr(Builder(layer).getF64FloatAttr(kGateLimit));
  });
  PassManager frontEnd(program->getName()), backEnd(program->getName());
  rnnexport::buildLowerToLinalgPipeline(frontEnd);
  if (failed(frontEnd.run(program)))
    return failure();
  program.walk(lowerCompress);
  if (failed(parsePassPipeline(kBackEnd, backEnd)))
    return failure();
  return backEnd.run(program);
}

/// Calls `@forward(tensor<?xf32>) -> tensor<?xf32>` and prints its result.
static llvm::Error run(ModuleOp program, std::vector<float> samples) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto engine = ExecutionEngine::create(program);
  if (!engine)
    return engine.takeError();
  StridedMemRefType<float, 1> output,
      input = {
          samples.data(), samples.data(), 0, {int64_t(samples.size())}, {1}};
  if (llvm::Error error = (*engine)->invoke("forward", &output, &input))
    return error;
  for (int64_t i = 0; i < output.sizes[0]; ++i)
    llvm::outs() << output[i] << "\n";
  free(output.basePtr);
  return llvm::Error::success();
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<audio::AudioDialect>();
  rnnexport::registerDialects(registry);
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerAllPasses();

  MLIRContext context(registry);
  context.loadDialect<math::MathDialect>();
  OwningOpRef<ModuleOp> program = parseSourceFile<ModuleOp>(argv[1], &context);
  if (!program || failed(lower(*program)))
    return 1;
  std::vector<float> samples;
  for (int i = 2; i < argc; ++i)
    samples.push_back(std::stof(argv[i]));
  llvm::ExitOnError()(run(*program, samples));
}
