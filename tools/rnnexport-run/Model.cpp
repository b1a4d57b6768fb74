#include "Model.h"

#include "Tensors.h"
#include "rnnexport/Target/Package.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"

namespace mlir::rnnexport {

constexpr llvm::StringLiteral kModelName = "model";

template <typename Function>
Function *Model::find(const Twine &name) {
  return reinterpret_cast<Function *>(
      library.getAddressOfSymbol((kModelName + "_" + name).str().c_str()));
}

Model::~Model() {
  if (stream)
    find<decltype(MODELNAME_destroy)>("destroy")(stream);
}

llvm::Error Model::open(llvm::MemoryBufferRef object) {
  auto shared = makeLibrary(object, kModelName, LibraryKind::Shared);
  if (!shared)
    return shared.takeError();
  SmallString<128> path;
  int descriptor = -1;
  if (std::error_code code = llvm::sys::fs::createTemporaryFile(
          kModelName, "so", descriptor, path))
    return llvm::errorCodeToError(code);
  llvm::FileRemover remover(path);
  llvm::raw_fd_ostream(descriptor, /*shouldClose=*/true)
      << (*shared)->getBuffer();
  std::string message;
  library =
      llvm::sys::DynamicLibrary::getPermanentLibrary(path.c_str(), &message);
  if (!library.isValid())
    return llvm::createStringError("the code cannot run here: " + message);
  return llvm::Error::success();
}

llvm::Error Model::load(llvm::MemoryBufferRef object) {
  if (llvm::Error error = open(object))
    return error;
  signature = std::move(
      *llvm::cantFail(llvm::json::parse(
                          find<decltype(MODELNAME_signature)>("signature")()))
           .getAsObject());
  if (find<decltype(MODELNAME_create)>("create")(&stream) != RNNEXPORT_OK)
    return llvm::createStringError(
        find<decltype(MODELNAME_error)>("error")(nullptr));
  return llvm::Error::success();
}

/// A model with one method does not name it.
static const llvm::json::Object *findMethod(const llvm::json::Object &signature,
                                            StringRef name) {
  const llvm::json::Array *methods = signature.getArray("methods");
  if (!methods)
    return &signature;
  for (const llvm::json::Value &method : *methods)
    if (method.getAsObject()->getString("name") == name)
      return method.getAsObject();
  return nullptr;
}

llvm::Error Model::run(const Call &call, raw_ostream &out) {
  const llvm::json::Object *method = findMethod(signature, call.entry);
  if (!method)
    return llvm::createStringError("the program has no entry @" + call.entry);
  const llvm::json::Array &described = *method->getArray("inputs");
  if (described.size() != call.inputs.size())
    return llvm::createStringError("expected %zu inputs, got %zu",
                                   described.size(), call.inputs.size());
  llvm::BumpPtrAllocator memory;
  SmallVector<rnnexport_tensor> inputs,
      results(method->getArray("outputs")->size());
  for (DenseElementsAttr input : call.inputs)
    if (auto error = toTensor(input, memory).moveInto(inputs.emplace_back()))
      return error;

  std::optional<StringRef> symbol = method->getString("symbol");
  rnnexport_status status = find<decltype(MODELNAME_run)>(
      symbol ? *symbol + "_run" : "run")(stream, inputs.data(), results.data());
  StringRef message = find<decltype(MODELNAME_error)>("error")(stream);
  if (status != RNNEXPORT_OK && status != RNNEXPORT_CHECK_FAILED)
    return llvm::createStringError(message);
  out << "@" << call.entry << "\n";
  if (status == RNNEXPORT_CHECK_FAILED) {
    out << "failed: " << message << "\n";
    return llvm::Error::success();
  }
  for (auto [input, fields] : llvm::zip(inputs, described))
    if (fields.getAsObject()->getBoolean("mutated").value_or(false))
      results.push_back(input);
  for (const rnnexport_tensor &result : results)
    if (llvm::Error error = printTensor(result, call.place.getContext(), out))
      return error;
  return llvm::Error::success();
}

} // namespace mlir::rnnexport
