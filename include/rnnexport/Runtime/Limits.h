// The sizes that a tensor may have. The importers rely on them.

#ifndef RNNEXPORT_RUNTIME_LIMITS_H
#define RNNEXPORT_RUNTIME_LIMITS_H

#include <stdint.h>

namespace model_runtime::abi {

/// The most elements of a tensor, which leaves room for arithmetic on sizes.
constexpr int64_t kMaxElements = int64_t{1} << 48;
/// The greatest product of an empty tensor's other sizes. They take no memory,
/// but loops may still count through them.
constexpr int64_t kMaxIfEmpty = int64_t{1} << 30;

/// The limits where pointers have 32 bits.
constexpr int64_t kMaxNarrowElements = int64_t{1} << 28;
constexpr int64_t kMaxNarrowBytes = (int64_t{1} << 30) - 64;

} // namespace model_runtime::abi

#endif // RNNEXPORT_RUNTIME_LIMITS_H
