// What the linkers of all formats do alike.

#ifndef RNNEXPORT_LIB_TARGET_LINKERS_LINKSTEPS_H
#define RNNEXPORT_LIB_TARGET_LINKERS_LINKSTEPS_H

#include "Linker.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/Object/Archive.h"
#include "llvm/Support/StringSaver.h"

#include <string>
#include <vector>

namespace mlir::rnnexport {

OwnedBytes own(llvm::SmallVector<char, 0> bytes, llvm::StringRef name = "");

bool isWordIn(llvm::StringRef words, llvm::StringRef word);

/// Whether every C library has this function of a double or a float, or it is
/// among the `extras`, which are named for doubles.
bool isMathFunction(llvm::StringRef symbol, llvm::StringRef extras);

/// The symbols that the object leaves undefined.
llvm::SmallVector<llvm::StringRef>
importsOf(const llvm::object::ObjectFile &object);

/// Copies a model's object, with a new name as the prefix of its exports.
class ObjectEditor {
public:
  ObjectEditor(llvm::object::ObjectFile &object, llvm::StringRef name);

  /// Under their new names.
  llvm::ArrayRef<llvm::StringRef> exports() const { return newNames; }
  /// For other changes.
  llvm::objcopy::CommonConfig &edits() { return config.Common; }
  /// `fileName` becomes that of the member, if the copy goes into an archive.
  llvm::Expected<OwnedBytes> copy(const llvm::Twine &fileName);

private:
  llvm::object::ObjectFile &object;
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver{allocator};
  llvm::objcopy::ConfigManager config;
  llvm::SmallVector<llvm::StringRef> newNames;
};

/// The object itself, or an archive of it in that flavour.
llvm::Expected<LinkedLibrary> packageUnlinked(OwnedBytes object,
                                              LibraryKind kind,
                                              llvm::object::Archive::Kind as);

/// One run of lld, in this process. The first argument chooses its flavour.
class LinkCommand {
public:
  explicit LinkCommand(OwnedBytes object) : object(std::move(object)) {}

  void add(llvm::ArrayRef<llvm::StringRef> more);
  void addLibrary(const std::string &path) { libraries.push_back(path); }
  /// Has the linker see this free path as that of its output, since some
  /// formats hold their file's name. The bytes still never reach a disk.
  void nameOutput(const std::string &path) { outputAlias = path; }

  /// The output's path is joined to `outputFlag`, if that ends in a colon.
  llvm::Error run(llvm::StringRef outputFlag,
                  llvm::SmallVectorImpl<char> &output);

private:
  OwnedBytes object;
  std::vector<std::string> arguments, libraries;
  std::string outputAlias;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_TARGET_LINKERS_LINKSTEPS_H
