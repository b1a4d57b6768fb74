// Makes an instruction's handler out of a function on the values of one lane.

#ifndef CUDA_DOUBLE_LANES_H
#define CUDA_DOUBLE_LANES_H

#include "Machine.h"

#include <cstring>
#include <type_traits>
#include <utility>

namespace cuda_double {

/// How a register holds a `T`.
template <typename T>
using Stored = std::conditional_t<
    sizeof(T) >= 4, T,
    std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>>;

template <typename T>
struct Source {
  Source(const Warp &warp, const Instruction &instruction, int index)
      : lanes(warp.at<Stored<T>>(instruction.operands[index])) {}
  T operator[](int lane) const { return T(lanes[lane]); }
  const Stored<T> *lanes;
};

template <>
struct Source<bool> {
  Source(const Warp &warp, const Instruction &instruction, int index)
      : lanes(*warp.at<Mask>(instruction.operands[index])) {}
  bool operator[](int lane) const { return lanes >> lane & 1; }
  Mask lanes;
};

/// A function may ask for these after its operands.
template <>
struct Source<const Modifiers &> {
  Source(const Warp &, const Instruction &instruction, int)
      : modifiers(instruction.modifiers) {}
  const Modifiers &operator[](int) const { return modifiers; }
  const Modifiers &modifiers;
};

template <typename T>
[[gnu::noinline]] void blendLanes(T *__restrict result, const T *values,
                                  Mask lanes) {
  for (int lane = 0; lane < kLanes; ++lane) {
    T kept = result[lane], value = values[lane];
    result[lane] = lanes >> lane & 1 ? value : kept;
  }
}

template <typename T>
[[gnu::always_inline]] inline void setLanes(T *result, const T *values,
                                            Mask lanes) {
  if (lanes == kAllLanes)
    std::memcpy(result, values, kLanes * sizeof(T));
  else
    blendLanes(result, values, lanes);
}

template <auto Compute, typename = decltype(Compute)>
struct LaneFunction;

template <auto Compute, typename R, typename... Arguments>
struct LaneFunction<Compute, R (*)(Arguments...)> {
  template <typename Body>
  [[gnu::always_inline]] static void
  withSources(const Warp &warp, const Instruction &instruction, Body body) {
    [&]<size_t... I>(std::index_sequence<I...>) {
      body(Source<Arguments>(warp, instruction, I + 1)...);
    }(std::index_sequence_for<Arguments...>());
  }

  static void onAll(Warp &warp, const Instruction &instruction, Mask lanes) {
    withSources(warp, instruction, [&](auto... sources) {
      Stored<R> values[kLanes];
      for (int lane = 0; lane < kLanes; ++lane)
        values[lane] = Compute(sources[lane]...);
      setLanes(warp.at<Stored<R>>(instruction.operands[0]), values, lanes);
    });
  }

  static void onActive(Warp &warp, const Instruction &instruction, Mask lanes) {
    withSources(warp, instruction, [&](auto... sources) {
      forEachLane(lanes, [&](int lane) {
        R value = Compute(sources[lane]...);
        if constexpr (std::is_same_v<R, bool>)
          warp.setPredicate(instruction.operands[0], -Mask(value), 1u << lane);
        else
          warp.at<Stored<R>>(instruction.operands[0])[lane] = value;
      });
    });
  }

  static void onMasks(Warp &warp, const Instruction &instruction, Mask lanes) {
    withSources(warp, instruction, [&](auto... sources) {
      warp.setPredicate(instruction.operands[0], Compute(sources[0]...), lanes);
    });
  }
};

/// Computes all lanes with vector instructions, so the function must be cheap
/// and safe on any input.
template <auto Compute>
constexpr Handler lanewise = LaneFunction<Compute>::onAll;

/// Computes the active lanes one by one.
template <auto Compute>
constexpr Handler laneByLane = LaneFunction<Compute>::onActive;

/// For a function from predicates to a predicate, each as a whole `Mask`.
template <auto Compute>
constexpr Handler onMasks = LaneFunction<Compute>::onMasks;

/// Calls `pick<T>()` with `uint32_t` or `uint64_t`, for an instruction whose
/// lower bits depend neither on the higher ones nor on a sign.
template <typename Pick>
Handler byWidth(Type type, Pick pick) {
  return type.width() == 64 ? pick.template operator()<uint64_t>()
                            : pick.template operator()<uint32_t>();
}

/// Calls `pick<T>()` with the integer of 16 to 64 bits that `type` names.
template <typename Pick>
Handler byInteger(Type type, Pick pick) {
  auto bySign = [&]<typename T>(T) {
    return type.isSigned() ? pick.template operator()<std::make_signed_t<T>>()
                           : pick.template operator()<T>();
  };
  return type.bits == 16   ? bySign(uint16_t())
         : type.bits == 32 ? bySign(uint32_t())
                           : bySign(uint64_t());
}

/// Calls `pick<T>()` with `float` or `double`.
template <typename Pick>
Handler byPrecision(Type type, Pick pick) {
  return type.bits == 64 ? pick.template operator()<double>()
                         : pick.template operator()<float>();
}

} // namespace cuda_double

#endif // CUDA_DOUBLE_LANES_H
