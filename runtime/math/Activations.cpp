// The f32 functions that every recurrent step waits for. They have no branch,
// and rest on the two instructions that approximate 2^x and 1/x. Those flush
// subnormal numbers, and the forms that do not take a few instructions more.

constexpr float kLog2E = 1.44269504f;

static float twoToThe(float x) { return __nvvm_ex2_approx_ftz_f(x); }

static float inverseOfOnePlus(float x) {
  return __nvvm_rcp_approx_ftz_f(1 + x);
}

extern "C" float rnnexport_math_exp2_f32(float x) {
  return __nvvm_ex2_approx_f(x);
}

/// The factor that makes up for rounding `x * kLog2E`, worth up to 64 ulp. It
/// is ready by the time that the power is.
static float roundingOfPower(float x) {
  constexpr float kLn2High = 0.693147182f, kLn2Low = -1.90465421e-9f;
  float power = x * kLog2E;
  float rest =
      __builtin_fmaf(-power, kLn2Low, __builtin_fmaf(-power, kLn2High, x));
  // Where the power is zero or infinite, `rest` may be negative or NaN.
  return __builtin_fmaxf(1 + rest, 0.5f);
}

extern "C" float rnnexport_math_exp_f32(float x) {
  return rnnexport_math_exp2_f32(x * kLog2E) * roundingOfPower(x);
}

extern "C" float rnnexport_math_sigmoid_f32(float x) {
  // Four times the least result is a normal number.
  float quarter =
      __builtin_fmaf(twoToThe(-x * kLog2E), 0.25f * roundingOfPower(-x), 0.25f);
  return 0.25f * __nvvm_rcp_approx_ftz_f(quarter);
}

extern "C" float rnnexport_math_tanh_f32(float x) {
  float size = __builtin_fabsf(x);
  float far =
      __builtin_fmaf(-2, inverseOfOnePlus(twoToThe(size * (2 * kLog2E))), 1);

  // That cancels near zero. This minimax fit is within 1e-7 of the result
  // there.
  float square = x * x;
  float fit = __builtin_fmaf(0.015612601f, square, -0.052211784f);
  fit = __builtin_fmaf(fit, square, 0.13313116f);
  fit = __builtin_fmaf(fit, square, -0.33332598f);
  float near = __builtin_fmaf(fit, square * size, size);
  return __builtin_copysignf(size < 0.6f ? near : far, x);
}
