// A filter passes one band and rejects the rest by more than 8 bits can hold.
// Over time it is therefore a wave, whose samples follow from their neighbours,
// and over frequency it is a single bump. Learned weights look like noise along
// every axis.

#include "FilterBanks.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>
#include <vector>

using llvm::ArrayRef;

/// A wave leaves less of its energy unpredicted, even if it is in bfloat16.
static constexpr double kLargestWaveResidue = 1e-3;
static constexpr int64_t kMostLines = 96;

namespace {
/// The weights along one axis, without the zeros at either end.
struct Line {
  int64_t start;
  std::vector<float> values;
};
} // namespace

/// Some lines that are not all zeros, in order. Their elements lie `stride`
/// apart.
static std::vector<Line> sampleLines(ArrayRef<float> values, int64_t length,
                                     int64_t stride) {
  int64_t count = static_cast<int64_t>(values.size()) / length;
  // An odd step meets both parts of an interleaved pair.
  int64_t step = (count / kMostLines) | 1;
  std::vector<Line> lines;
  for (int64_t line = 0; line < count; line += step) {
    const float *first =
        &values[(line / stride * stride * length) + (line % stride)];
    int64_t begin = 0, end = length;
    while (begin < end && first[begin * stride] == 0)
      ++begin;
    while (begin < end && first[(end - 1) * stride] == 0)
      --end;
    if (begin == end)
      continue;
    lines.push_back({begin, {}});
    for (int64_t position : llvm::seq(begin, end))
      lines.back().values.push_back(first[position * stride]);
  }
  return lines;
}

/// The share of the energy that linear prediction leaves, by Burg's method.
static double predictionResidue(ArrayRef<float> samples) {
  std::vector<double> forward(samples.begin(), samples.end());
  std::vector<double> backward = forward;
  double residue = 1;
  for (size_t order = 1; order <= samples.size() / 3; ++order) {
    auto errors = llvm::zip(llvm::drop_begin(forward, order), backward);
    double shared = 0, energy = 0;
    for (auto [ahead, behind] : errors) {
      shared += ahead * behind;
      energy += (ahead * ahead) + (behind * behind);
    }
    if (energy == 0)
      break;
    double reflection = 2 * shared / energy;
    for (auto [ahead, behind] : errors)
      behind -= reflection * std::exchange(ahead, ahead - reflection * behind);
    residue *= 1 - (reflection * reflection);
  }
  return residue;
}

/// Judges pieces of `span` samples, since a line may join several waves, as
/// when real and imaginary parts are stacked.
static bool holdsWaves(ArrayRef<Line> lines, size_t span) {
  // Its multiples spread evenly between whole numbers.
  constexpr double kGoldenRatio = 1.618033988749895;
  size_t waves = 0;
  for (auto [number, line] : llvm::enumerate(lines)) {
    if (line.values.size() < span)
      continue;
    double place = std::fmod(static_cast<double>(number) * kGoldenRatio, 1);
    auto starts = static_cast<double>(line.values.size() - span + 1);
    ArrayRef<float> piece =
        ArrayRef(line.values).slice(static_cast<size_t>(place * starts), span);
    waves += !llvm::all_equal(piece) &&
             predictionResidue(piece) < kLargestWaveResidue;
  }
  return 4 * waves > lines.size();
}

/// Heavy pruning also leaves lines with a single peak, but those peaks are
/// neither wide nor in order.
static bool holdsBumps(ArrayRef<Line> lines, size_t length) {
  size_t bumps = 0, wideBumps = 0, rises = 0, falls = 0;
  int64_t lastPeak = 0;
  for (const Line &line : lines) {
    double climb = 0, height = 0, previous = 0;
    int64_t peak = 0;
    for (auto [position, value] : llvm::enumerate(line.values)) {
      double magnitude = std::abs(value);
      climb += std::max(magnitude - std::exchange(previous, magnitude), 0.0);
      if (magnitude > height) {
        height = magnitude;
        peak = line.start + static_cast<int64_t>(position);
      }
    }
    if (climb > 1.5 * height)
      continue;
    auto hasFirstSign = [&](float value) {
      return value != 0 && (value < 0) == (line.values.front() < 0);
    };
    wideBumps += climb < 1.001 * height && line.values.size() > 3 &&
                 llvm::all_of(line.values, hasFirstSign) &&
                 (line.values.size() < length || !llvm::all_equal(line.values));
    if (bumps++ > 0) {
      rises += peak > lastPeak;
      falls += peak < lastPeak;
    }
    lastPeak = peak;
  }
  bool areInOrder = std::max(rises, falls) > 4 * std::min(rises, falls) + 4;
  return 2 * bumps > lines.size() && (areInOrder || 2 * wideBumps > bumps);
}

bool mlir::rnnexport::isFilterBank(ArrayRef<float> values,
                                   ArrayRef<int64_t> shape) {
  constexpr int64_t kShortestLine = 12;
  int64_t stride = 1;
  for (int64_t length : llvm::reverse(shape)) {
    if (length >= kShortestLine) {
      std::vector<Line> lines = sampleLines(values, length, stride);
      if (holdsBumps(lines, length) ||
          llvm::any_of(ArrayRef<size_t>{kShortestLine, 16, 32, 64},
                       [&](size_t span) { return holdsWaves(lines, span); }))
        return true;
    }
    stride *= length;
  }
  return false;
}
