// Tells the user what a pass chose, through MLIR's remark engine. Nothing is
// formatted unless the context has asked for remarks.

#ifndef RNNEXPORT_LIB_SUPPORT_REMARKS_H
#define RNNEXPORT_LIB_SUPPORT_REMARKS_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/Twine.h"

#include <optional>

namespace mlir::rnnexport {

/// The category of a remark, by which users filter.
enum class Choice : uint8_t { Pack, Fuse, Hoist, KeepOnChip, UseThreads };

/// `outcome` is a clause in the model's terms: "the weights are packed".
void remarkTaken(Choice choice, Location loc, const Twine &outcome);

/// Reads as "<outcome>, since <reason>".
void remarkDeclined(Choice choice, Location loc, const Twine &outcome,
                    const Twine &reason);

/// Says that a layer of a stream waits for `steps` more of the input than those
/// before it. The category is "lookahead", and the message is the number.
void remarkLookahead(Location loc, int64_t steps);

/// Why an analysis said no, as a clause in a string literal.
struct Declined {
  StringRef reason;
};

/// An analysis's finding, or the reason that there is none.
template <typename T>
class OrDeclined : public std::optional<T> {
public:
  OrDeclined(T found) : std::optional<T>(std::move(found)) {}
  OrDeclined(Declined declined) : reason(declined.reason) {}

  StringRef reason;
};

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_REMARKS_H
