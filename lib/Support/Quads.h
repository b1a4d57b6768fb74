// A kernel without a dot instruction is fastest if it can add four products of
// bytes in 16 bits. Rounding and packing must agree on when that is safe.

#ifndef RNNEXPORT_LIB_SUPPORT_QUADS_H
#define RNNEXPORT_LIB_SUPPORT_QUADS_H

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace mlir::rnnexport {

/// Two quads take turns in each run of this many weights, a pair at a time.
constexpr int64_t kQuadRun = 8;

/// Times the largest level of a row of 7 bits, this still fits 16.
constexpr float kLargestQuad = 258;

/// The largest magnitude that the weights of one sign add up to in any quad.
/// `depth` is whole runs.
template <typename WeightAt>
float largestQuad(int64_t depth, WeightAt weightAt) {
  float largest = 0;
  for (int64_t quad = 0; quad < depth / 4; ++quad) {
    float positive = 0, negative = 0;
    for (int64_t place : {0, 1, 4, 5}) {
      auto weight = static_cast<float>(
          weightAt(quad / 2 * kQuadRun + quad % 2 * 2 + place));
      positive += std::max(weight, 0.0F);
      negative -= std::min(weight, 0.0F);
    }
    largest = std::max({largest, positive, negative});
  }
  return largest;
}

} // namespace mlir::rnnexport

#endif // RNNEXPORT_LIB_SUPPORT_QUADS_H
