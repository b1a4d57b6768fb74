#include "Reporter.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::rnnexport {

namespace json = llvm::json;

constexpr StringLiteral kToolName = "rnnexport-compile";

llvm::Expected<std::unique_ptr<llvm::raw_fd_ostream>>
openOutput(StringRef path) {
  std::error_code code;
  auto file = std::make_unique<llvm::raw_fd_ostream>(path, code);
  if (code)
    return llvm::createStringError("cannot write " + path + ": " +
                                   code.message());
  return file;
}

static StringRef nameOf(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return "error";
  case DiagnosticSeverity::Warning:
    return "warning";
  case DiagnosticSeverity::Remark:
    return "remark";
  case DiagnosticSeverity::Note:
    return "note";
  }
  llvm_unreachable("unknown severity");
}

/// Paths and names may hold any bytes, and JSON may not.
static std::string toUnicode(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static json::Object fieldsOf(DiagnosticSeverity severity, StringRef message) {
  return json::Object{{"severity", nameOf(severity)},
                      {"message", toUnicode(message)},
                      {"notes", json::Array()}};
}

static json::Object printAndDescribe(Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  json::Object fields = fieldsOf(diagnostic.getSeverity(), message);
  Location loc = diagnostic.getLocation();
  if (auto place = loc->findInstanceOf<FileLineColLoc>()) {
    llvm::errs() << place.getFilename().getValue() << ":" << place.getLine()
                 << ":" << place.getColumn();
    fields["file"] = toUnicode(place.getFilename());
    fields["line"] = place.getLine();
    fields["column"] = place.getColumn();
  } else if (auto node = loc->findInstanceOf<NameLoc>()) {
    llvm::errs() << node.getName().getValue();
    fields["node"] = toUnicode(node.getName());
  } else {
    llvm::errs() << kToolName;
  }
  llvm::errs() << ": " << nameOf(diagnostic.getSeverity()) << ": " << message
               << "\n";
  for (const DiagnosticArgument &datum : diagnostic.getMetadata())
    if (datum.getKind() == DiagnosticArgument::DiagnosticArgumentKind::String)
      fields["code"] = toUnicode(datum.getAsString());
  for (Diagnostic &note : diagnostic.getNotes())
    fields.getArray("notes")->push_back(printAndDescribe(note));
  return fields;
}

llvm::Error Reporter::recordIn(StringRef path) {
  return openOutput(path).moveInto(records);
}

void Reporter::report(Diagnostic &diagnostic) {
  record(printAndDescribe(diagnostic));
}

void Reporter::report(const Twine &error) {
  llvm::errs() << kToolName << ": error: " << error << "\n";
  record(fieldsOf(DiagnosticSeverity::Error, error.str()));
}

void Reporter::report(const remark::detail::Remark &remark) {
  Diagnostic diagnostic(remark.getLocation(), DiagnosticSeverity::Remark);
  for (const remark::detail::Remark::Arg &part : remark.getArgs())
    diagnostic << (part.key == "Reason" ? ", since " : "") << Twine(part.val);
  int64_t steps = 0;
  bool isLookahead = remark.getCategoryName() == "lookahead" &&
                     llvm::to_integer(diagnostic.str(), steps);
  if (isLookahead)
    diagnostic << (steps == 1 ? " step" : " steps") << " of lookahead";
  json::Object fields = printAndDescribe(diagnostic);
  if (isLookahead) {
    fields["steps"] = steps;
    if (auto layer = remark.getLocation()->findInstanceOf<NameLoc>())
      fields["node"] = toUnicode(layer.getName());
  }
  fields["code"] = remark.getCategoryName();
  fields["taken"] = remark.getRemarkType() == llvm::remarks::Type::Passed;
  record(std::move(fields));
}

void Reporter::listenToRemarks(MLIRContext &context) {
  struct Streamer : remark::detail::MLIRRemarkStreamerBase {
    explicit Streamer(Reporter &reporter) : reporter(reporter) {}
    void streamOptimizationRemark(const remark::detail::Remark &each) override {
      reporter.report(each);
    }
    Reporter &reporter;
  };
  remark::RemarkCategories categories;
  categories.passed = categories.missed = ".*";
  // Only a streamer that writes a file can fail.
  std::ignore = remark::enableOptimizationRemarks(
      context, std::make_unique<Streamer>(*this),
      std::make_unique<remark::RemarkEmittingPolicyAll>(), categories);
}

void Reporter::record(json::Object fields) {
  if (!records)
    return;
  *records << json::Value(std::move(fields)) << "\n";
  // A later crash must not take this line with it.
  records->flush();
}

} // namespace mlir::rnnexport
