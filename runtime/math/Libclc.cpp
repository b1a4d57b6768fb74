// The functions that come from libclc, LLVM's library for OpenCL. Its names are
// mangled as C++ overloads are. We handle the arguments for which it differs
// from C's libm.

#define DECLARE_UNARY(name)                                                    \
  float name(float);                                                           \
  double name(double);

// Some functions would use NaN as an index into a table.
#define DEFINE_UNARY(name, Float, suffix)                                      \
  extern "C" Float rnnexport_math_##name##_##suffix(Float x) {                 \
    return __builtin_isnan(x) ? x : name(x);                                   \
  }

// Some would also drop the sign of a zero.
#define DEFINE_THROUGH_ZERO(name, Float, suffix)                               \
  extern "C" Float rnnexport_math_##name##_##suffix(Float x) {                 \
    return __builtin_islessgreater(x, 0) ? name(x) : x;                        \
  }

#define UNARY(name)                                                            \
  DECLARE_UNARY(name)                                                          \
  DEFINE_UNARY(name, float, f32)                                               \
  DEFINE_UNARY(name, double, f64)

#define THROUGH_ZERO(name)                                                     \
  DECLARE_UNARY(name)                                                          \
  DEFINE_THROUGH_ZERO(name, float, f32)                                        \
  DEFINE_THROUGH_ZERO(name, double, f64)

UNARY(acos)
UNARY(acosh)
UNARY(cos)
UNARY(cosh)
UNARY(log)
UNARY(log10)
UNARY(log2)

THROUGH_ZERO(asin)
THROUGH_ZERO(asinh)
THROUGH_ZERO(atan)
THROUGH_ZERO(atanh)
THROUGH_ZERO(cbrt)
THROUGH_ZERO(erf)
THROUGH_ZERO(expm1)
THROUGH_ZERO(log1p)
THROUGH_ZERO(sin)
THROUGH_ZERO(sinh)
THROUGH_ZERO(tan)

// Activations.cpp has these three for f32.
double exp(double);
double exp2(double);
double tanh(double);
DEFINE_UNARY(exp, double, f64)
DEFINE_UNARY(exp2, double, f64)
DEFINE_THROUGH_ZERO(tanh, double, f64)

DECLARE_UNARY(erfc)
DEFINE_UNARY(erfc, double, f64)

extern "C" float rnnexport_math_exp_f32(float);

// For f32, libclc gives zero where the result is subnormal. There, four terms
// of the asymptotic series are enough.
extern "C" float rnnexport_math_erfc_f32(float x) {
  if (!(x > 9 && x < 11))
    return __builtin_isnan(x) ? x : erfc(x);
  constexpr float kInverseRootOfPi = 0.564189584f;
  float square = x * x, excess = __builtin_fmaf(-x, x, square);
  float u = 0.5f / square;
  float rest = excess - u * (1 + excess) * (1 - u * (3 - u * (15 - 105 * u)));
  return rnnexport_math_exp_f32(-square) * ((1 + rest) * kInverseRootOfPi / x);
}

float atan2(float, float);
double atan2(double, double);
double fmod(double, double);
float pow(float, float);
double pow(double, double);

extern "C" float rnnexport_math_atan2_f32(float y, float x) {
  return __builtin_isunordered(x, y) ? x + y : atan2(y, x);
}

extern "C" double rnnexport_math_atan2_f64(double y, double x) {
  return __builtin_isunordered(x, y) ? x + y : atan2(y, x);
}

// The function for f32 is wrong for subnormal numbers. A remainder is exact in
// either type.
extern "C" float rnnexport_math_remf_f32(float x, float y) {
  return static_cast<float>(
      fmod(static_cast<double>(x), static_cast<double>(y)));
}

// Close to the largest number, libclc overflows.
extern "C" double rnnexport_math_remf_f64(double x, double y) {
  return fmod(__builtin_fabs(x) < 0x1p1023 ? x : 2 * fmod(x / 2, y), y);
}

extern "C" float rnnexport_math_powf_f32(float x, float y) { return pow(x, y); }

// Far beyond the range of f64, libclc confuses zero and infinity. There it only
// has to say whether the result is positive, negative or NaN.
extern "C" double rnnexport_math_powf_f64(double x, double y) {
  constexpr double kBeyondAnyExponent = 1100;
  double logarithm = rnnexport_math_log2_f64(__builtin_fabs(x));
  double exponent = y * logarithm;
  bool beyond = __builtin_isfinite(logarithm) &&
                __builtin_fabs(exponent) > kBeyondAnyExponent;
  double result = pow(beyond ? __builtin_copysign(1, x) : x, y);
  return beyond ? result * (exponent > 0 ? __builtin_inf() : 0) : result;
}
