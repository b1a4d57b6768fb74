// Uses each function of the C API. FileCheck reads this file too.

#include "mlir-c/Diagnostics.h"
#include "rnnexport-c/Dialect.h"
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
  testPasses(context, program);
  mlirModuleDestroy(program);
  mlirContextDestroy(context);
  return 0;
}
