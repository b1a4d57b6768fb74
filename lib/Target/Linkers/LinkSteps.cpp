#include "LinkSteps.h"

#include "Target/Objects/UnnamedFiles.h"
#include "lld/Common/Driver.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"

#include <mutex>

LLD_HAS_DRIVER(coff)
LLD_HAS_DRIVER(elf)
LLD_HAS_DRIVER(macho)
LLD_HAS_DRIVER(wasm)

namespace mlir::rnnexport {

using llvm::createStringError;
using llvm::StringRef;
using llvm::object::SymbolRef;

OwnedBytes own(llvm::SmallVector<char, 0> bytes, StringRef name) {
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(bytes), name, /*RequiresNullTerminator=*/false);
}

bool isWordIn(StringRef words, StringRef word) {
  return !word.empty() && llvm::is_contained(llvm::split(words, ' '), word);
}

bool isMathFunction(StringRef symbol, StringRef extras) {
  constexpr llvm::StringLiteral kStandard =
      "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf "
      "erfc exp exp2 expm1 fabs floor fma fmax fmin fmod frexp hypot ldexp "
      "lgamma llrint llround log log10 log1p log2 lrint lround modf nearbyint "
      "pow remainder rint round sin sinh sqrt tan tanh tgamma trunc";
  auto isListed = [&](StringRef name) {
    return isWordIn(kStandard, name) || isWordIn(extras, name);
  };
  return isListed(symbol) || (symbol.consume_back("f") && isListed(symbol));
}

static uint32_t flagsOf(SymbolRef symbol) {
  return llvm::expectedToOptional(symbol.getFlags()).value_or(0);
}

static StringRef nameOf(SymbolRef symbol) {
  return llvm::expectedToOptional(symbol.getName()).value_or("");
}

llvm::SmallVector<StringRef> importsOf(const llvm::object::ObjectFile &object) {
  llvm::SmallVector<StringRef> names;
  for (SymbolRef symbol : object.symbols())
    if (flagsOf(symbol) & SymbolRef::SF_Undefined)
      names.push_back(nameOf(symbol));
  return names;
}

ObjectEditor::ObjectEditor(llvm::object::ObjectFile &object, StringRef name)
    : object(object) {
  config.Common.InputFilename = object.getFileName();
  llvm::SmallVector<StringRef> functions;
  StringRef oldName;
  for (SymbolRef symbol : object.symbols()) {
    uint32_t flags = flagsOf(symbol);
    if (!(flags & SymbolRef::SF_Global) || (flags & SymbolRef::SF_Undefined) ||
        llvm::expectedToOptional(symbol.getType()) != SymbolRef::ST_Function)
      continue;
    StringRef text = functions.emplace_back(nameOf(symbol));
    if (text.consume_back("_abi_version"))
      oldName = text;
  }
  StringRef mangling = object.isMachO() ? "_" : "";
  for (StringRef symbol : functions)
    if (symbol.starts_with(oldName))
      config.Common.SymbolsToRename[symbol] = newNames.emplace_back(
          saver.save(mangling + name + symbol.drop_front(oldName.size())));
}

llvm::Expected<OwnedBytes> ObjectEditor::copy(const llvm::Twine &fileName) {
  llvm::SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream out(bytes);
  if (llvm::Error error =
          llvm::objcopy::executeObjcopyOnBinary(config, object, out))
    return error;
  return own(std::move(bytes), fileName.str());
}

llvm::Expected<LinkedLibrary> packageUnlinked(OwnedBytes object,
                                              LibraryKind kind,
                                              llvm::object::Archive::Kind as) {
  if (kind == LibraryKind::Object)
    return LinkedLibrary{std::move(object)};
  llvm::Expected<OwnedBytes> archive = llvm::writeArchiveToBuffer(
      llvm::NewArchiveMember(*object), llvm::SymtabWritingMode::NormalSymtab,
      as, /*Deterministic=*/true, /*Thin=*/false);
  if (!archive)
    return archive.takeError();
  return LinkedLibrary{std::move(*archive)};
}

void LinkCommand::add(llvm::ArrayRef<StringRef> more) {
  for (StringRef argument : more)
    arguments.push_back(argument.str());
}

static llvm::Error runLld(llvm::ArrayRef<std::string> arguments) {
  auto pointers = llvm::map_to_vector(
      arguments, [](const std::string &each) { return each.c_str(); });
  // The linker keeps its state in globals.
  static std::mutex linker;
  std::scoped_lock lock(linker);
  std::string messages;
  llvm::raw_string_ostream out(messages);
  if (lld::lldMain(pointers, out, out,
                   {{lld::WinLink, &lld::coff::link},
                    {lld::Gnu, &lld::elf::link},
                    {lld::Darwin, &lld::macho::link},
                    {lld::Wasm, &lld::wasm::link}})
          .retCode)
    return createStringError("cannot link the model:\n" + messages);
  return llvm::Error::success();
}

llvm::Error LinkCommand::run(StringRef outputFlag,
                             llvm::SmallVectorImpl<char> &output) {
  llvm::Expected<UnnamedFile> input = UnnamedFile::create(object->getBuffer());
  if (!input)
    return input.takeError();
  // It holds the weights, which are copied often enough.
  constexpr size_t kRoomForTables = 1 << 20;
  output.reserve(object->getBufferSize() + kRoomForTables);
  object.reset();
  arguments.push_back(input->path());
  llvm::append_range(arguments, libraries);

  return captureOutput(output, [&](std::string path) -> llvm::Error {
    if (!outputAlias.empty()) {
      if (std::error_code code = llvm::sys::fs::create_link(path, outputAlias))
        return llvm::createFileError(outputAlias, code);
      path = outputAlias;
    }
    if (outputFlag.ends_with(":"))
      add({(outputFlag + path).str()});
    else
      add({outputFlag, path});
    return runLld(arguments);
  });
}

} // namespace mlir::rnnexport
