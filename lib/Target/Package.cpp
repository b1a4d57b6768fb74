#include "rnnexport/Target/Package.h"

#include "Dialect/Abi/Transforms/KnownTargets.h"
#include "Header.h"
#include "Target/Bindings/JavaScript.h"
#include "Target/Linkers/Footprint.h"
#include "Target/Linkers/Linker.h"
#include "Target/Objects/Identifiers.h"
#include "Target/Objects/WriteFiles.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/StringSaver.h"

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;

namespace {
/// A kind of file that goes beside a library.
struct Companion {
  StringRef suffix, role;
  bool (*isOurs)(StringRef contents);
  /// Null if the linker makes it.
  llvm::Expected<std::string> (*render)(StringRef name, StringRef signature);
};

/// A kind of library, as one platform names and accompanies it.
struct LibraryForm {
  StringRef suffix;
  LibraryKind kind;
  llvm::SmallVector<Companion, 2> companions;
};

struct ModelObject {
  const Linker *linker;
  std::unique_ptr<llvm::object::ObjectFile> file;
  ObjectDescription description;
  llvm::Triple triple;
};
} // namespace

static llvm::Expected<llvm::Triple> tripleOf(StringRef target) {
  if (llvm::Error error = rnnabi::checkKnownTarget(target))
    return error;
  return llvm::Triple(rnnabi::tripleOfKnownTarget(target));
}

/// The usual one comes first.
static llvm::SmallVector<LibraryForm, 3> formsFor(const llvm::Triple &triple) {
  constexpr LibraryKind kShared = LibraryKind::Shared,
                        kArchive = LibraryKind::Archive,
                        kObject = LibraryKind::Object;
  Companion header{".h", "header", isRenderedHeader, renderHeader};
  Companion imports{".lib", "import library", isImportLibraryOfModel, nullptr};
  Companion script{".js", "ES module", isRenderedBinding, renderJavaScript};
  Companion types{".d.ts", "types", isRenderedBinding, renderTypeScript};
  if (triple.isWasm())
    return {{".wasm", kShared, {script, types}}};
  if (triple.isOSWindows())
    return {{".dll", kShared, {imports, header}},
            {".lib", kArchive, {header}},
            {".obj", kObject, {header}}};
  LibraryForm archive{".a", kArchive, {header}},
      object{".o", kObject, {header}};
  if (triple.isOSDarwin())
    return {{".dylib", kShared, {header}}, archive, object};
  if (triple.isOSLinux())
    return {{".so", kShared, {header}}, archive, object};
  return {archive, object};
}

static llvm::Expected<LibraryForm> formOf(StringRef path, StringRef target) {
  llvm::Expected<llvm::Triple> triple = tripleOf(target);
  if (!triple)
    return triple.takeError();
  llvm::SmallVector<LibraryForm, 3> forms = formsFor(*triple);
  std::string suffixes;
  for (auto [index, form] : llvm::enumerate(forms)) {
    if (form.suffix == llvm::sys::path::extension(path))
      return form;
    if (index != 0)
      suffixes += index + 1 == forms.size() ? " or " : ", ";
    suffixes += form.suffix;
  }
  return createStringError(path + " must end in " + suffixes +
                           " for the target " + target);
}

static bool hasGlibc(const llvm::Triple &triple) {
  return triple.isOSLinux() && !triple.isAndroid();
}

llvm::Expected<TargetDescription> describeTarget(StringRef target) {
  llvm::Expected<llvm::Triple> triple = tripleOf(target);
  if (!triple)
    return triple.takeError();
  TargetDescription description{hasGlibc(*triple), {}};
  for (const LibraryForm &form : formsFor(*triple)) {
    description.suffixes.push_back({form.suffix});
    for (const Companion &companion : form.companions)
      description.suffixes.back().push_back(companion.suffix);
  }
  return description;
}

bool isObject(llvm::MemoryBufferRef bytes) {
  return Linker::forObject(bytes) != nullptr;
}

static llvm::Expected<ModelObject> readObject(llvm::MemoryBufferRef bytes) {
  auto notAModel = [&] {
    return createStringError(bytes.getBufferIdentifier() +
                             " is not the object of a compiled model");
  };
  const Linker *linker = Linker::forObject(bytes);
  if (!linker)
    return notAModel();
  auto file = llvm::object::ObjectFile::createObjectFile(bytes);
  if (!file)
    return llvm::createFileError(bytes.getBufferIdentifier(), file.takeError());
  StringRef signature = linker->signatureIn(**file).rtrim('\0');
  if (!(*file)->isRelocatableObject() || signature.empty() ||
      !llvm::json::isUTF8(signature))
    return notAModel();
  llvm::Expected<llvm::json::Value> parsed = llvm::json::parse(signature);
  if (!parsed)
    return parsed.takeError();
  const llvm::json::Object *fields = parsed->getAsObject();
  if (!fields || !fields->getString("target"))
    return createStringError("the model's signature is malformed");
  StringRef target = *fields->getString("target");
  llvm::Expected<llvm::Triple> triple = tripleOf(target);
  if (!triple)
    return triple.takeError();
  if (llvm::Triple::getObjectFormatTypeName(triple->getObjectFormat()) !=
      linker->format())
    return notAModel();
  ObjectDescription description{signature, target.str(), hasGlibc(*triple), {}};
  if (triple->isThumb())
    description.footprint = measureFootprint(
        llvm::cast<llvm::object::ELFObjectFileBase>(**file), *fields);
  return ModelObject{linker, std::move(*file), description, *triple};
}

llvm::Expected<ObjectDescription> describeObject(llvm::MemoryBufferRef object) {
  llvm::Expected<ModelObject> model = readObject(object);
  if (!model)
    return model.takeError();
  return model->description;
}

std::string toModelName(StringRef text) {
  std::string name = joinWords(text);
  if (name.empty())
    return "model";
  // The C library has a NAME_create or NAME_destroy for each of these.
  static constexpr StringRef kTaken[] = {"cnd",     "epoll",  "memfd", "mtx",
                                         "pthread", "timer",  "sem",   "thrd",
                                         "tss",     "timerfd"};
  if (llvm::isDigit(name.front()) || llvm::is_contained(kTaken, name))
    return "model_" + name;
  return name;
}

static std::string pathBeside(StringRef path, const Companion &companion) {
  llvm::SmallString<128> beside(path);
  llvm::sys::path::replace_extension(beside, companion.suffix);
  return std::string(beside);
}

llvm::Expected<std::vector<std::string>> companionsOf(StringRef path,
                                                      StringRef target) {
  llvm::Expected<LibraryForm> form = formOf(path, target);
  if (!form)
    return form.takeError();
  std::vector<std::string> paths;
  for (const Companion &companion : form->companions)
    paths.push_back(pathBeside(path, companion));
  return paths;
}

static bool mayReplace(const std::string &path, const Companion &companion) {
  namespace fs = llvm::sys::fs;
  if (fs::file_status link; fs::status(path, link, /*follow=*/false))
    return true;
  if (!fs::is_regular_file(path))
    return false;
  auto old = llvm::MemoryBuffer::getFile(path);
  return old && companion.isOurs((*old)->getBuffer());
}

static llvm::Error checkCompanions(StringRef path, const LibraryForm &form) {
  for (const Companion &companion : form.companions)
    if (std::string beside = pathBeside(path, companion);
        !mayReplace(beside, companion))
      return createStringError(
          "cannot write " + path + ": its " + companion.role +
          " would replace " + beside + ", which is not " +
          (companion.render ? "as rnnexport wrote it"
                            : "the import library of a model") +
          "; move that away, or choose another name");
  return llvm::Error::success();
}

llvm::Error checkCompanionsOf(StringRef path, StringRef target) {
  llvm::Expected<LibraryForm> form = formOf(path, target);
  return form ? checkCompanions(path, *form) : form.takeError();
}

static llvm::Expected<LinkedLibrary> linkModel(const ModelObject &model,
                                               StringRef name, LibraryKind kind,
                                               StringRef fileName) {
  if (name != toModelName(name))
    return createStringError("'" + name + "' cannot be a model's name");
  StringRef signature = model.description.signature;
  llvm::Expected<std::string> header = renderHeader(name, signature);
  if (!header)
    return header.takeError();
  return model.linker->package(
      *model.file, {kind, model.triple, {name, signature, *header}, fileName});
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
makeLibrary(llvm::MemoryBufferRef object, StringRef name, LibraryKind kind) {
  llvm::Expected<ModelObject> model = readObject(object);
  if (!model)
    return model.takeError();
  llvm::SmallVector<LibraryForm, 3> forms = formsFor(model->triple);
  const auto *form = llvm::find_if(
      forms, [&](const LibraryForm &each) { return each.kind == kind; });
  if (form == forms.end() && kind != LibraryKind::Object)
    return createStringError(
        "the target " + model->description.target + " has no " +
        (kind == LibraryKind::Shared ? "shared libraries" : "archives"));
  llvm::Expected<LinkedLibrary> library =
      linkModel(*model, name, kind,
                (name + (form == forms.end() ? "" : form->suffix)).str());
  if (!library)
    return library.takeError();
  return std::move(library->bytes);
}

llvm::Error writeLibrary(llvm::MemoryBufferRef object, StringRef name,
                         StringRef path) {
  llvm::Expected<ModelObject> model = readObject(object);
  if (!model)
    return model.takeError();
  llvm::Expected<LibraryForm> form = formOf(path, model->description.target);
  if (!form)
    return form.takeError();
  llvm::Expected<LinkedLibrary> library =
      linkModel(*model, name, form->kind, llvm::sys::path::filename(path));
  if (!library)
    return library.takeError();

  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<FileContents> files = {{path, library->bytes->getBuffer()}};
  for (const Companion &companion : form->companions) {
    llvm::Expected<std::string> contents =
        companion.render ? companion.render(name, model->description.signature)
                         : library->importLibrary->getBuffer().str();
    if (!contents)
      return contents.takeError();
    files.push_back(
        {saver.save(pathBeside(path, companion)), saver.save(*contents)});
  }
  if (llvm::Error error = checkCompanions(path, *form))
    return error;
  return writeFiles(files);
}

} // namespace mlir::rnnexport
