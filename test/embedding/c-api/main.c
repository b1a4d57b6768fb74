// Uses each kind of function in the C API. FileCheck reads this file too.

#include "mlir-c/Diagnostics.h"
#include "rnnexport-c/Dialect.h"
#include "rnnexport-c/Passes.h"
#include "rnnexport-c/Pipelines.h"
#include "rnnexport-c/Target.h"
#include "rnnexport/Runtime/CInterface.h"

#include <dlfcn.h>
#include <stdio.h>

// h = relu(2 x + h / 2)
static const char kProgram[] =
    "func.func @f(%x: tensor<?x1x1xf32>) -> tensor<?x1x1xf32> {"
    "  %w = arith.constant dense<2.0> : tensor<1x1xf32>"
    "  %r = arith.constant dense<0.5> : tensor<1x1xf32>"
    "  %h = arith.constant dense<0.0> : tensor<1x1xf32>"
    "  %y, %last = rnnexport.rnn %x state(%h) weights(%w, %r)"
    "      {activation = #rnnexport.activation<relu>}"
    "      : (tensor<?x1x1xf32>, tensor<1x1xf32>, tensor<1x1xf32>,"
    "         tensor<1x1xf32>) -> (tensor<?x1x1xf32>, tensor<1x1xf32>)"
    "  return %y : tensor<?x1x1xf32>"
    "}";

static MlirStringRef text(const char *string) {
  return mlirStringRefCreateFromCString(string);
}

static void print(MlirStringRef string, void *unused) {
  (void)unused;
  fwrite(string.data, 1, string.length, stdout);
}

static MlirLogicalResult printDiagnostic(MlirDiagnostic diagnostic,
                                         void *unused) {
  printf("error: ");
  mlirDiagnosticPrint(diagnostic, print, unused);
  printf("\n");
  return mlirLogicalResultSuccess();
}

static MlirContext makeContext(void) {
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  mlirRNNExportRegisterDialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  mlirContextAttachDiagnosticHandler(context, printDiagnostic, NULL, NULL);
  return context;
}

static void testDialectHandle(void) {
  MlirContext context = mlirContextCreateWithThreading(false);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__rnnexport__(), context);
  // CHECK: registered: 1
  printf("registered: %d\n",
         mlirContextIsRegisteredOperation(context, text("rnnexport.lstm")));
  mlirContextDestroy(context);
}

static void testActivation(MlirContext context) {
  MlirLocation loc = mlirLocationUnknownGet(context);
  double values[] = {0.25, 0.5};
  MlirAttribute attr =
      mlirRNNExportActivationAttrGetChecked(loc, text("affine"), 2, values);
  // CHECK: affine has 2, the last 0.5
  print(mlirRNNExportActivationAttrGetFunction(attr), NULL);
  printf(" has %d, the last %g\n",
         (int)mlirRNNExportActivationAttrGetNumCoefficients(attr),
         mlirRNNExportActivationAttrGetCoefficient(attr, 1));

  MlirAttribute parsed = mlirAttributeParseGet(
      context, text("#rnnexport.activation<affine, 0.25, 0.5>"));
  // CHECK: kinds: 1 1 1 0
  printf("kinds: %d %d %d %d\n", mlirAttributeEqual(attr, parsed),
         mlirTypeIDEqual(mlirAttributeGetTypeID(attr),
                         mlirRNNExportActivationAttrGetTypeID()),
         mlirAttributeIsARNNExportActivation(attr),
         mlirAttributeIsARNNExportActivation(mlirLocationGetAttribute(loc)));

  // CHECK: error: unknown activation 'cube'
  // CHECK: error: elu takes 1 coefficients, got 0
  // CHECK: null: 1 1
  attr = mlirRNNExportActivationAttrGetChecked(loc, text("cube"), 0, NULL);
  parsed = mlirRNNExportActivationAttrGetChecked(loc, text("elu"), 0, NULL);
  printf("null: %d %d\n", mlirAttributeIsNull(attr),
         mlirAttributeIsNull(parsed));
}

static void compile(MlirModule program, const char *path,
                    MlirRNNExportCompileOptions options) {
  MlirLogicalResult result =
      mlirRNNExportCompileToLibrary(program, text(path), options);
  printf("%s: %d\n", path, mlirLogicalResultIsSuccess(result));
}

static void testCompile(MlirModule program) {
  // CHECK: error: unknown target 'z80'
  // CHECK-NEXT: never.so: 0
  compile(program, "never.so",
          (MlirRNNExportCompileOptions){.target = text("z80")});
  // CHECK: error: never.txt must end in .so, .a or .o
  // CHECK-NEXT: never.txt: 0
  compile(program, "never.txt", (MlirRNNExportCompileOptions){0});
  // CHECK: error: cannot write mine.so: its header would replace mine.h
  // CHECK-NEXT: mine.so: 0
  fclose(fopen("mine.h", "w"));
  compile(program, "mine.so", (MlirRNNExportCompileOptions){0});
  // CHECK-NEXT: first.o: 1
  compile(program, "first.o", (MlirRNNExportCompileOptions){0});
  // CHECK-NEXT: second.so: 1
  compile(
      program, "second.so",
      (MlirRNNExportCompileOptions){.name = text("MODELNAME"), .threads = 1});
}

#define CALL(library, function)                                                \
  (__extension__(__typeof__(function) *) dlsym(library, #function))

static void testRun(void) {
  void *library = dlopen("./second.so", RTLD_NOW);
  float x[] = {1, 3, -9, 2}, y[4];
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 3, {4, 1, 1}};
  rnnexport_tensor output = {.data = y, .capacity = sizeof y};
  MODELNAME_stream *stream;
  CALL(library, MODELNAME_create)(&stream);
  int status = CALL(library, MODELNAME_run)(stream, &input, &output);
  // CHECK: status 0: 2 7 0 4
  printf("status %d: %g %g %g %g\n", status, y[0], y[1], y[2], y[3]);
  CALL(library, MODELNAME_destroy)(stream);
}

// A running sum, and a count of the recordings.
static const char kWithState[] =
    "func.func @f(%x: tensor<?xf32> {rnnexport.axes = [\"T\"]},"
    "             %h: tensor<1xf32>) -> (tensor<?xf32>, tensor<1xf32>) {"
    "  %y = rnnx.cumulate %x {combiner = #rnnx.combiner<add>, axis = 0}"
    "      : (tensor<?xf32>) -> tensor<?xf32>"
    "  %one = arith.constant dense<1.0> : tensor<1xf32>"
    "  %next = arith.addf %h, %one : tensor<1xf32>"
    "  return %y, %next : tensor<?xf32>, tensor<1xf32>"
    "}";

static void testStateAndStream(MlirContext context) {
  MlirModule program = mlirModuleCreateParse(context, text(kWithState));
  MlirStringRef pair = text("input1=output1");
  // CHECK: chunks.so: 1
  compile(program, "chunks.so",
          (MlirRNNExportCompileOptions){.name = text("MODELNAME"),
                                        .state = &pair,
                                        .numState = 1,
                                        .stream = text("T")});
  mlirModuleDestroy(program);
  void *library = dlopen("./chunks.so", RTLD_NOW);
  // CHECK: "state":[{{.*}}"name":"input1"
  puts(CALL(library, MODELNAME_signature)());
  float x[] = {1, 3}, y[2];
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 1, {2}};
  rnnexport_tensor output = {.data = y, .capacity = sizeof y};
  MODELNAME_stream *stream;
  CALL(library, MODELNAME_create)(&stream);
  CALL(library, MODELNAME_run)(stream, &input, &output);
  int status = CALL(library, MODELNAME_run)(stream, &input, &output);
  // CHECK: second chunk, status 0: 5 8
  printf("second chunk, status %d: %g %g\n", status, y[0], y[1]);
  CALL(library, MODELNAME_destroy)(stream);
}

// Its first weight is 1.001, which is 1 as a bfloat16.
static MlirModule makeProduct(MlirContext context) {
  static char source[32768];
  char *end = source;
  end +=
      sprintf(end, "func.func @f(%%x: tensor<1x64xf32>) -> tensor<1x64xf32> {"
                   "  %%all = arith.constant dense<[1.001");
  for (int i = 1; i < 64 * 64; ++i)
    end += sprintf(end, ",%d.0", i * i % 1009 - 504);
  sprintf(end,
          "]> : tensor<4096xf32>"
          "  %%w = rnnx.reshape %%all : (tensor<4096xf32>) -> tensor<64x64xf32>"
          "  %%y = rnnx.matmul %%x, %%w"
          "      : (tensor<1x64xf32>, tensor<64x64xf32>) -> tensor<1x64xf32>"
          "  return %%y : tensor<1x64xf32>"
          "}");
  return mlirModuleCreateParse(context, text(source));
}

static void testQuantize(MlirContext context) {
  MlirModule program = makeProduct(context);
  MlirRNNExportCompileOptions options = {.name = text("MODELNAME"),
                                         .quantize = text("int3")};
  // CHECK: error: {{.*}}int3
  // CHECK-NEXT: never.so: 0
  compile(program, "never.so", options);
  options.quantize = text("bfloat16");
  compile(program, "narrow.so", options);
  mlirModuleDestroy(program);
  void *library = dlopen("./narrow.so", RTLD_NOW);
  float x[64] = {1}, y[64];
  rnnexport_tensor input = {x, sizeof x, RNNEXPORT_FLOAT32, 2, {1, 64}};
  rnnexport_tensor output = {.data = y, .capacity = sizeof y};
  MODELNAME_stream *stream;
  CALL(library, MODELNAME_create)(&stream);
  CALL(library, MODELNAME_run)(stream, &input, &output);
  // CHECK: rounded: 1.000
  printf("rounded: %.3f\n", y[0]);
  CALL(library, MODELNAME_destroy)(stream);
}

static void testPatterns(MlirContext context) {
  mlirContextLoadAllAvailableDialects(context);
  MlirModule program = mlirModuleCreateParse(context, text(kProgram));
  MlirRewritePatternSet patterns = mlirRewritePatternSetCreate(context);
  mlirRNNExportPopulateDecomposeRNNPatterns(patterns);
  mlirRNNExportPopulateRNNExportToSCFPatterns(patterns, false);
  MlirFrozenRewritePatternSet frozen = mlirFreezeRewritePattern(patterns);
  MlirGreedyRewriteDriverConfig config = mlirGreedyRewriteDriverConfigCreate();
  // CHECK: scf.for
  // CHECK: rnnexport.rnn_cell
  // CHECK: return
  if (mlirLogicalResultIsSuccess(
          mlirApplyPatternsAndFoldGreedily(program, frozen, config)))
    mlirOperationPrint(mlirModuleGetOperation(program), print, NULL);
  mlirGreedyRewriteDriverConfigDestroy(config);
  mlirFrozenRewritePatternSetDestroy(frozen);
  mlirRewritePatternSetDestroy(patterns);
  mlirModuleDestroy(program);
}

static void runAndPrint(MlirPassManager passes, MlirModule program) {
  MlirOperation op = mlirModuleGetOperation(program);
  if (mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(passes, op)))
    mlirOperationPrint(op, print, NULL);
  mlirPassManagerDestroy(passes);
}

static void testPasses(MlirContext context, MlirModule program) {
  mlirRNNExportRegisterPasses();
  MlirPassManager passes = mlirPassManagerCreate(context);
  mlirOpPassManagerAddPipeline(mlirPassManagerGetAsOpPassManager(passes),
                               text("rnnexport-decompose-rnn"), print, NULL);
  // CHECK: rnnexport.rnn_cell
  runAndPrint(passes, program);

  MlirModule copy = mlirModuleCreateParse(context, text(kProgram));
  passes = mlirPassManagerCreate(context);
  mlirOpPassManagerAddPipeline(
      mlirPassManagerGetAsOpPassManager(passes),
      text("rnnexport-feed-back{state=input0=output0}"), print, NULL);
  // CHECK: rnnexport.set @input0
  runAndPrint(passes, copy);
  mlirModuleDestroy(copy);

  passes = mlirPassManagerCreate(context);
  mlirRNNExportBuildLowerToLinalgPipeline(
      mlirPassManagerGetAsOpPassManager(passes));
  // CHECK: module
  // CHECK-NOT: rnnexport.rnn
  // CHECK: scf.for
  // CHECK: linalg.generic
  runAndPrint(passes, program);
}

int main(void) {
  testDialectHandle();
  MlirContext context = makeContext();
  testActivation(context);
  MlirModule program = mlirModuleCreateParse(context, text(kProgram));
  testCompile(program);
  testRun();
  testStateAndStream(context);
  testQuantize(context);
  testPatterns(context);
  testPasses(context, program);
  mlirModuleDestroy(program);
  mlirContextDestroy(context);
  return 0;
}
