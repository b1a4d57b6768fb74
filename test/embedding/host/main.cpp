// A compiler with its own dialect and its own back end. It uses rnnexport only
// to make streams, and to lower recurrence and control flow to linalg.
//
// usage: audio-host PROGRAM.mlir SAMPLE...
// A '/' among the samples ends a chunk, and the program then runs as a stream.

#include "Audio.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/ExecutionEngine/CRunnerUtils.h"
#include "mlir/ExecutionEngine/ExecutionEngine.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "rnnexport/Conversion/Passes.h"
#include "rnnexport/Dialect/RNNExport/IR/EntryAttributes.h"
#include "rnnexport/Dialect/RNNExport/IR/RNNExport.h"
#include "rnnexport/Pipelines/Pipelines.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

/// Adds `@recording`, which gives `@forward` each chunk and then calls
/// `@flush`. Lowered entries take the state first, and return the next state
/// first. In the result, an infinity follows the output of each call.
static void addRecording(ModuleOp program, ArrayRef<int64_t> ends) {
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(program.getLoc(), program.getBody());
  auto forward = program.lookupSymbol<func::FuncOp>("forward");
  Type type = forward.getArgumentTypes().back();
  auto recording = func::FuncOp::create(builder, "recording",
                                        builder.getFunctionType(type, type));
  builder.setInsertionPointToStart(recording.addEntryBlock());

  SmallVector<Value> state, pieces;
  for (unsigned i = 0; i + 1 < forward.getNumArguments(); ++i)
    state.push_back(arith::ConstantOp::create(
        builder,
        forward.getArgAttrOfType<TypedAttr>(i, rnnexport::attr::kInitial)));
  Value mark = arith::ConstantOp::create(
      builder, DenseFPElementsAttr::get(
                   RankedTensorType::get(1, builder.getF32Type()), INFINITY));
  auto call = [&](StringRef name) {
    state = func::CallOp::create(
                builder, program.lookupSymbol<func::FuncOp>(name), state)
                .getResults();
    pieces.append({state.pop_back_val(), mark});
  };
  int64_t start = 0;
  for (int64_t end : ends) {
    Value offset = arith::ConstantIndexOp::create(builder, start);
    Value size = arith::ConstantIndexOp::create(builder, end - start);
    Value stride = arith::ConstantIndexOp::create(builder, 1);
    state.push_back(tensor::ExtractSliceOp::create(
        builder, recording.getArgument(0), offset, size, stride));
    call("forward");
    start = end;
  }
  call("flush");
  func::ReturnOp::create(
      builder, tensor::ConcatOp::create(builder, 0, pieces).getResult());
}

/// A strided copy would otherwise call a function of MLIR's runtime.
static void lowerCopy(memref::CopyOp op) {
  OpBuilder builder(op);
  linalg::CopyOp::create(builder, op.getLoc(), op.getSource(), op.getTarget());
  op.erase();
}

constexpr llvm::StringLiteral kToBuffers =
    "convert-elementwise-to-linalg,"
    "one-shot-bufferize{bufferize-function-boundaries "
    "allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},"
    "canonicalize, buffer-deallocation-pipeline,"
    "convert-bufferization-to-memref";
constexpr llvm::StringLiteral kToLLVM =
    "convert-linalg-to-loops,"
    "expand-strided-metadata, lower-affine, convert-scf-to-cf,"
    "func.func(llvm-request-c-wrappers), convert-to-llvm,"
    "reconcile-unrealized-casts";

static LogicalResult runPasses(StringRef pipeline, ModuleOp program) {
  PassManager passes(program->getName());
  return failure(failed(parsePassPipeline(pipeline, passes)) ||
                 failed(passes.run(program)));
}

static LogicalResult lower(ModuleOp program, ArrayRef<int64_t> chunkEnds) {
  // A host can edit our ops before it lowers them.
  constexpr double kGateLimit = 1.5;
  program.walk([](rnnexport::LSTMOp layer) {
    layer.setClipAttr(Builder(layer).getF64FloatAttr(kGateLimit));
  });
  PassManager frontEnd(program->getName());
  if (!chunkEnds.empty())
    frontEnd.addPass(rnnexport::createStream({"T", /*oneFrame=*/false}));
  rnnexport::buildLowerToLinalgPipeline(frontEnd);
  if (failed(frontEnd.run(program)))
    return failure();
  audio::lowerOps(program);
  if (!chunkEnds.empty())
    addRecording(program, chunkEnds);
  if (failed(runPasses(kToBuffers, program)))
    return failure();
  program.walk(lowerCopy);
  return runPasses(kToLLVM, program);
}

/// Calls a function from `tensor<?xf32>` to `tensor<?xf32>`, and prints its
/// result.
static llvm::Error run(ModuleOp program, StringRef function,
                       std::vector<float> samples) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto engine = ExecutionEngine::create(program);
  if (!engine)
    return engine.takeError();
  StridedMemRefType<float, 1> output,
      input = {
          samples.data(), samples.data(), 0, {int64_t(samples.size())}, {1}};
  if (llvm::Error error = (*engine)->invoke(function, &output, &input))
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
  OwningOpRef<ModuleOp> program = parseSourceFile<ModuleOp>(argv[1], &context);
  std::vector<float> samples;
  SmallVector<int64_t> chunkEnds;
  for (int i = 2; i < argc; ++i)
    if (StringRef(argv[i]) == "/")
      chunkEnds.push_back(samples.size());
    else
      samples.push_back(std::stof(argv[i]));
  if (!program || failed(lower(*program, chunkEnds)))
    return 1;
  llvm::ExitOnError()(
      run(*program, chunkEnds.empty() ? "forward" : "recording", samples));
}
