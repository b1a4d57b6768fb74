// Uses the class in the headers of several models.

#include "chunks.h"
#include "count.h"
#include "draw.h"
#include "m.h"
#include "sum.h"
#include "typed.h"

#include "check.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

using Floats = std::vector<float>;

template <typename Element>
static bool holds(rnnexport_span<const Element> got,
                  const std::vector<Element> &wanted) {
  return std::ranges::equal(std::span<const Element>(got), wanted);
}

template <typename... Arguments>
concept SumTakes = requires(sum_Stream stream, Arguments... arguments) {
  stream.run(arguments...);
};
static_assert(SumTakes<std::span<const float>, std::span<float>>);
static_assert(!SumTakes<std::span<double>, std::span<float>>);
// The second input is updated in place.
static_assert(!SumTakes<std::span<float>, std::span<const float>>);
static_assert(!std::is_copy_constructible_v<sum_Stream> &&
              !std::is_copy_assignable_v<sum_Stream> &&
              std::is_nothrow_move_constructible_v<sum_Stream>);

static void dynamicSizes() {
  sum_Stream stream;
  CHECK(stream && stream.status() == RNNEXPORT_OK);
  CHECK(stream.reserve({{}, {100, 3}}) == RNNEXPORT_OK);
  const Floats x = {10, 20, 30, 40, 50, 60};
  std::array<float, 3> calls = {};
  auto [status, y, previous] = stream.run(x, calls);
  CHECK(status == RNNEXPORT_OK && holds(y, {11, 22, 33, 41, 52, 63}));
  CHECK(y.rank() == 2 && y.shape(0) == 2 && y.shape(1) == 3);
  CHECK(previous.empty() && calls[2] == 1);

  float mine[9] = {};
  size_t rows = 1;
  auto second = stream.run({std::span(x), {rows, 3}}, calls, mine);
  CHECK(second && second.output_y.data() == mine);
  CHECK(holds(second.output_y, {61, 92, 123}));
  CHECK(holds(second.output_previous, x));
  // An output keeps its shape, and can be the next input.
  CHECK(stream.reset() == RNNEXPORT_OK);
  CHECK(holds(stream.run(second.output_y, calls).output_y, {62, 94, 126}));

  count_Stream count;
  int64_t limit = 3;
  CHECK(holds(count.run({&limit, 1}).output_output0, {0, 1, 2}));
}

static void failures() {
  sum_Stream stream;
  float calls[3] = {}, small[2];
  auto says = [&](const char *words) { return strstr(stream.error(), words); };
  CHECK(stream.run(Floats(4), calls).status == RNNEXPORT_INVALID_ARGUMENT);
  CHECK(says("input_x is float32 [?, 3]"));
  CHECK(!stream.run(Floats(3), small) && says("input_calls"));
  Floats six(6);
  CHECK(!stream.run({six, {3, 3}}, calls) && says("capacity"));
  CHECK(!stream.run({six, {6}}, calls) && says("rank"));
  CHECK(!stream.run(six, calls, small) && says("capacity"));
  auto failed = stream.run(Floats{1e7f, 0, 0}, calls);
  CHECK(failed.status == RNNEXPORT_CHECK_FAILED && failed.output_y.empty());
  CHECK(says("too large after 1 rows") && calls[0] == 0);
}

static void stateAndOwnership() {
  sum_Stream first;
  float calls[3] = {};
  CHECK(first.run(Floats{1, 1, 1}, calls));
  std::vector<uint8_t> saved(first.state_size());
  CHECK(first.save_state(saved) == RNNEXPORT_OK);
  sum_Stream copy = first.clone();
  CHECK(first.set_state(Floats{7, 8, 9}, Floats(6, 5)) == RNNEXPORT_OK);
  auto state = first.get_state();
  CHECK(holds(state.state_total, {7, 8, 9}) && state.state_last.shape(0) == 2);
  CHECK(holds(copy.get_state().state_total, {2, 3, 4}));
  CHECK(first.restore_state(saved) == RNNEXPORT_OK);
  CHECK(holds(first.get_state().state_total, {2, 3, 4}));
  saved.back() ^= 1;
  CHECK(first.restore_state(saved) == RNNEXPORT_INVALID_STATE);

  sum_stream *owned = copy.get();
  first = std::move(copy);
  CHECK(first.get() == owned && !copy && !copy.run(Floats(3), calls));
  CHECK(!copy.clone() && copy.reset() == RNNEXPORT_INVALID_ARGUMENT);
  std::vector<sum_Stream> many(3);
  many.push_back(std::move(first));
  CHECK(many.back().get() == owned);

  draw_Stream draw;
  CHECK(draw.seed(77) == RNNEXPORT_OK);
  CHECK(holds(draw.run().output_output0, {77, 0}));
}

static void methods() {
  m_Stream stream;
  CHECK(stream.run_add(Floats{1, 1, 1}) && stream.run(Floats{1, 1, 1}));
  CHECK(holds(stream.run_read_error().output_shapes, {3, 4, 5}));
  auto all = stream.run_read_error_2(Floats{6}, Floats{7, 8});
  CHECK(holds(all.output_output0, {3, 4, 5, 6, 7, 8}));
}

// The model adds the step before and twice the step after to each.
static void chunks() {
  chunks_Stream stream;
  CHECK(stream.reserve({{}, {1, 1, 4}}) == RNNEXPORT_OK);
  Floats joined;
  auto keep = [&](const chunks_Stream::Result &result) {
    auto &[status, piece] = result;
    CHECK(status == RNNEXPORT_OK);
    joined.insert(joined.end(), piece.begin(), piece.end());
  };
  for (const Floats &chunk : {Floats{1}, Floats{}, Floats{2, 3, 4}})
    keep(stream.run(chunk));
  keep(stream.flush());
  CHECK((joined == Floats{5, 9, 13, 7}));
}

static void callersMemory() {
  alignas(typed_memory_alignment) static char memory[typed_memory_bytes];
  typed_Stream cramped(memory, sizeof memory - 1);
  CHECK(!cramped && cramped.status() != RNNEXPORT_OK);
  typed_Stream stream(memory, sizeof memory);
  const uint8_t flags[] = {1, 0};
  const uint16_t halves[] = {0x3c00};
  const double pairs[] = {1, 2, 3, 4};
  auto [status, a, b, c] = stream.run(flags, halves, pairs);
  CHECK(status == RNNEXPORT_OK && holds(a, {1, 0}) && holds(b, {0x3c00}));
  CHECK(holds(c, {1, 2, 3, 4}) && c.rank() == 1 && c.shape(0) == 2);
}

int main() {
  dynamicSizes();
  failures();
  stateAndOwnership();
  methods();
  chunks();
  callersMemory();
}
