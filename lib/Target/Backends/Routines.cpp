#include "Routines.h"

#include "LLVMTools.h"
#include "Saturation.h"
#include "Target/Linkers/LinkSteps.h"
#include "rnnexport/Runtime/Embedded.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace mlir::rnnexport {

using llvm::StringRef;
using OwnedModule = std::unique_ptr<llvm::Module>;

/// Adds to `names` the functions of `library` that the object lacks.
static llvm::Error addCalled(llvm::MemoryBufferRef object,
                             const llvm::Module &library,
                             llvm::StringSet<> &names) {
  auto file = llvm::object::ObjectFile::createObjectFile(object);
  if (!file)
    return file.takeError();
  for (StringRef name : importsOf(**file)) {
    if ((*file)->isMachO())
      name.consume_front("_");
    const llvm::Function *routine = library.getFunction(name);
    if (routine && !routine->isDeclaration())
      names.insert(name);
  }
  return llvm::Error::success();
}

/// The math functions were built for a GPU, but use nothing of one.
static llvm::Error linkMath(llvm::Module &library) {
  OwnedModule math;
  if (llvm::Error error = llvm::parseBitcodeFile({embedded::deviceMath, "math"},
                                                 library.getContext())
                              .moveInto(math))
    return error;
  // Its tables are in a GPU's space for constants, which is part of each type.
  std::string text;
  llvm::raw_string_ostream(text) << *math;
  llvm::SmallVector<StringRef> pieces;
  StringRef(text).split(pieces, " addrspace(4)");
  llvm::SMDiagnostic fault;
  math = llvm::parseAssemblyString(llvm::join(pieces, ""), fault,
                                   library.getContext());
  if (!math)
    return llvm::createStringError(fault.getMessage());
  adoptBitcode(*math, library);
  for (llvm::Function &function : *math)
    for (StringRef attribute : {"target-features", "frame-pointer"})
      function.removeFnAttr(attribute);
  saturateConversions(*math);
  if (llvm::Linker::linkModules(library, std::move(math),
                                llvm::Linker::LinkOnlyNeeded))
    return llvm::createStringError("cannot link the math functions");
  return llvm::Error::success();
}

/// A copy of the library that exports just these.
static llvm::Expected<OwnedModule> select(const llvm::Module &library,
                                          const llvm::StringSet<> &names) {
  OwnedModule part = llvm::CloneModule(library);
  for (llvm::Function &function : *part)
    if (!function.isDeclaration() && !names.contains(function.getName())) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      function.setComdat(nullptr);
    }
  if (llvm::Error error = runLLVMPasses(*part, "globaldce", nullptr))
    return error;
  return part;
}

/// Adds to `names` the routines that those call in their turn.
static llvm::Error addCalledInTurn(const llvm::Module &library,
                                   llvm::StringSet<> &names, EmitObject emit) {
  for (size_t known = 0; known != names.size();) {
    known = names.size();
    llvm::Expected<OwnedModule> part = select(library, names);
    if (!part)
      return part.takeError();
    auto object = emit(**part);
    if (!object)
      return object.takeError();
    if (llvm::Error error = addCalled(**object, library, names))
      return error;
  }
  return llvm::Error::success();
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
emitWithRoutines(llvm::Module &model, StringRef routines, EmitObject emit) {
  auto object = emit(*llvm::CloneModule(model));
  if (!object)
    return object.takeError();
  OwnedModule library, part;
  llvm::StringSet<> names;
  if (llvm::Error error =
          llvm::parseBitcodeFile({routines, "routines"}, model.getContext())
              .moveInto(library))
    return error;
  adoptBitcode(*library, model);
  if (llvm::Error error = addCalled(**object, *library, names))
    return error;
  if (names.empty())
    return object;
  object->reset();

  if (llvm::Error error = linkMath(*library))
    return error;
  if (llvm::Error error = addCalledInTurn(*library, names, emit))
    return error;
  if (llvm::Error error = select(*library, names).moveInto(part))
    return error;
  // In the library's order, so that equal models give equal objects.
  llvm::SmallVector<std::string> exported;
  for (llvm::Function &function : *part)
    if (names.contains(function.getName()))
      exported.push_back(function.getName().str());
  if (llvm::Linker::linkModules(model, std::move(part)))
    return llvm::createStringError("cannot link the runtime's routines");
  llvm::SmallVector<llvm::GlobalValue *> kept;
  for (const std::string &name : exported)
    kept.emplace_back(model.getFunction(name))
        ->setLinkage(llvm::GlobalValue::InternalLinkage);
  llvm::appendToCompilerUsed(model, kept);
  return emit(model);
}

} // namespace mlir::rnnexport
