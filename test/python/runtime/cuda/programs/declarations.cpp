// Compiles only if the runtime's declarations agree with the toolkit's.

#include "cuda/DriverApi.h"

#include <cuda.h>
#include <string_view>
#include <type_traits>

namespace ours = model_runtime::cuda;

/// The type that we write for one of the toolkit's.
template <typename T>
struct Ours {
  static_assert(!std::is_enum_v<T> || sizeof(T) == sizeof(int));
  using Type = std::conditional_t<std::is_enum_v<T>, int, T>;
};
template <>
struct Ours<void> {
  using Type = void;
};
template <>
struct Ours<const void> {
  using Type = const void;
};
template <typename T>
struct Ours<T *> {
  using Type = typename Ours<T>::Type *;
};
template <typename Result, typename... Parameters>
struct Ours<Result(Parameters...)> {
  using Type = typename Ours<Result>::Type(typename Ours<Parameters>::Type...);
};

#define HANDLE(theirs, own)                                                    \
  template <>                                                                  \
  struct Ours<theirs> {                                                        \
    static_assert(std::is_pointer_v<theirs>);                                  \
    using Type = ours::own;                                                    \
  };
HANDLE(CUcontext, ContextHandle)
HANDLE(CUmodule, ModuleHandle)
HANDLE(CUfunction, FunctionHandle)
HANDLE(CUstream, StreamHandle)
HANDLE(CUevent, EventHandle)

/// The toolkit's macros turn a function's name into that of its symbol.
#define QUOTE(symbol) #symbol
#define SYMBOL(name) std::string_view(QUOTE(name))

#define CHECK_FUNCTION(name, suffix, ...)                                      \
  static_assert(SYMBOL(name) == #name #suffix);                                \
  static_assert(                                                               \
      std::is_same_v<Ours<decltype(name)>::Type, Result(__VA_ARGS__)>, #name);
#define CHECK_CONSTANT(name, theirs, value) static_assert(name == int(theirs));

namespace model_runtime::cuda {
RNNEXPORT_CUDA_FUNCTIONS(CHECK_FUNCTION)
RNNEXPORT_CUDA_CONSTANTS(CHECK_CONSTANT)
} // namespace model_runtime::cuda
