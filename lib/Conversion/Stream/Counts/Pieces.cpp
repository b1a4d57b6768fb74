#include "Pieces.h"

#include "Count.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rnnexport::stream;
using llvm::divideFloorSigned;

constexpr int64_t kLongestPattern = int64_t{1} << 20;
/// Two such numbers can be added.
constexpr double kLargestValue = 0x1p61;

int64_t Piece::at(int64_t number) const {
  int64_t round = divideFloorSigned(number - start, period());
  return values[number - start - round * period()] + round * gain;
}

Piece Piece::resampled(int64_t from, int64_t count) const {
  Piece other{from, {}, count % period() == 0 ? count / period() * gain : 0};
  for (int64_t step : llvm::seq(count))
    other.values.push_back(at(from + step));
  return other;
}

int64_t rnnexport::stream::endOf(const Table &table, size_t piece) {
  return piece + 1 < table.size() ? table[piece + 1].start : kHorizon;
}

/// Finds the shortest period of the differences, as Knuth, Morris and Pratt do.
static Piece shortened(const Piece &piece, int64_t end) {
  int64_t count = std::min(end - piece.start - 1, 2 * piece.period());
  if (count == 0)
    return {piece.start, {piece.values[0]}, 0};
  auto rise = [&](int64_t step) {
    return piece.at(piece.start + step + 1) - piece.at(piece.start + step);
  };
  SmallVector<int64_t> border(count, 0);
  for (int64_t step = 1, matched = 0; step < count; ++step) {
    while (matched > 0 && rise(step) != rise(matched))
      matched = border[matched - 1];
    matched += rise(step) == rise(matched);
    border[step] = matched;
  }
  Piece result = piece.resampled(piece.start, count - border.back());
  result.gain = piece.at(piece.start + result.period()) - piece.values[0];
  return result;
}

static bool isModest(const Piece &piece, int64_t end) {
  double rounds = double(end - piece.start - 1) / double(piece.period());
  return llvm::all_of(piece.values, [&](int64_t value) {
    return std::abs(double(value)) + std::abs(rounds * double(piece.gain)) <=
           kLargestValue;
  });
}

Table rnnexport::stream::normalized(const Table &table) {
  Table reversed;
  for (size_t index : llvm::reverse(llvm::seq(table.size()))) {
    const Piece &piece = table[index];
    int64_t end = endOf(table, index);
    if (!isModest(piece, end))
      return {};
    if (!reversed.empty()) {
      Piece &later = reversed.back();
      // Two patterns that agree for both their lengths agree everywhere.
      int64_t enough = end - piece.period() - later.period() - 1;
      while (end > piece.start && piece.at(end - 1) == later.at(end - 1))
        end = end - 1 <= enough ? piece.start : end - 1;
      later = later.resampled(end, later.period());
    }
    if (end > piece.start)
      reversed.push_back(shortened(piece, end));
  }
  return Table(llvm::reverse(reversed));
}

/// `merge` gets two pieces of one period, changes the first, and says whether
/// it could. It always can where they do not rise.
static Table combine(const Table &a, const Table &b,
                     function_ref<bool(Piece &, const Piece &)> merge) {
  if (a.empty() || b.empty())
    return {};
  Table result;
  size_t i = 0, j = 0;
  for (int64_t start = 0, end = 0; start < kHorizon; start = end) {
    end = std::min(endOf(a, i), endOf(b, j));
    auto attempt = [&](int64_t period) {
      if (period > kLongestPattern)
        return false;
      Piece first = a[i].resampled(start, period);
      Piece second = b[j].resampled(start, period);
      if (period == end - start)
        first.gain = second.gain = 0;
      if (!merge(first, second))
        return false;
      result.push_back(std::move(first));
      return true;
    };
    int64_t period = std::lcm(a[i].period(), b[j].period());
    if (!attempt(std::min(period, end - start)) && !attempt(end - start))
      return {};
    i += end == endOf(a, i);
    j += end == endOf(b, j);
  }
  return normalized(result);
}

Table rnnexport::stream::addTables(const Table &a, const Table &b) {
  return combine(a, b, [](Piece &sum, const Piece &term) {
    for (auto [value, other] : llvm::zip(sum.values, term.values))
      value += other;
    sum.gain += term.gain;
    return true;
  });
}

Table rnnexport::stream::multiplyTables(const Table &a, const Table &b) {
  return combine(a, b, [](Piece &product, const Piece &factor) {
    const Piece &rising = product.gain != 0 ? product : factor;
    const Piece &flat = product.gain != 0 ? factor : product;
    int64_t gain = 0;
    if (flat.gain != 0 || (rising.gain != 0 && !llvm::all_equal(flat.values)) ||
        llvm::MulOverflow(rising.gain, flat.values[0], gain))
      return false;
    product.gain = gain;
    for (auto [value, other] : llvm::zip(product.values, factor.values))
      if (llvm::MulOverflow(value, other, value))
        return false;
    return true;
  });
}

Table rnnexport::stream::divideTable(const Table &table, int64_t divisor) {
  Table result;
  for (auto [index, piece] : llvm::enumerate(table)) {
    int64_t length = endOf(table, index) - piece.start;
    int64_t rounds = divisor / std::gcd(piece.gain, divisor);
    int64_t period =
        rounds > length / piece.period() ? length : rounds * piece.period();
    if (period > kLongestPattern)
      return {};
    Piece &own = result.emplace_back(piece.resampled(piece.start, period));
    for (int64_t &value : own.values)
      value = divideFloorSigned(value, divisor);
    own.gain = period == length ? 0 : own.gain / divisor;
  }
  return normalized(result);
}

Table rnnexport::stream::signsOf(const Table &table) {
  Table result;
  for (size_t index : llvm::seq(table.size())) {
    const Piece &piece = table[index];
    int64_t end = endOf(table, index);
    int64_t first = piece.start, last = std::min(end, first + piece.period());
    if (piece.gain != 0) {
      // Only between these two can the pattern lie on both sides of zero.
      auto afterCrossing = [&](int64_t value) {
        int64_t gap = piece.gain > 0 ? -value : value + 1;
        int64_t rounds = llvm::divideCeilSigned(gap, std::abs(piece.gain));
        return std::min(
            end, piece.start +
                     piece.period() *
                         std::clamp<int64_t>(rounds, 0,
                                             kHorizon / piece.period() + 1));
      };
      std::tie(first, last) =
          std::minmax({afterCrossing(*llvm::min_element(piece.values)),
                       afterCrossing(*llvm::max_element(piece.values))});
    }
    if (last - first > kLongestPattern)
      return {};
    if (first > piece.start)
      result.push_back({piece.start, {piece.gain < 0}, 0});
    if (last > first) {
      Piece &mixed = result.emplace_back(piece.resampled(first, last - first));
      for (int64_t &value : mixed.values)
        value = value >= 0;
      mixed.gain = 0;
    }
    if (piece.gain != 0 && end > last)
      result.push_back({last, {piece.gain > 0}, 0});
  }
  return normalized(result);
}
