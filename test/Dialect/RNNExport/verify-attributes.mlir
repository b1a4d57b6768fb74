// RUN: rnnexport-opt %s --split-input-file --verify-diagnostics

// A newer format is refused.
// expected-error @+1 {{the program has format version 3, but this build reads only up to version 2}}
module attributes {rnnexport.version = 3} {}

// -----

// Versions start at 1.
// expected-error @+1 {{must be a positive integer on a module}}
module attributes {rnnexport.version = "1"} {}

// -----

// The weights are a file name.
// expected-error @+1 {{must be a string on a module}}
module attributes {rnnexport.weights = 1} {}

// -----

// The structure belongs to a function.
// expected-error @+1 {{must be a string on a function}}
module attributes {rnnexport.structure = "{}"} {}

// -----

// A misspelling is not ignored.
// expected-error @+1 {{unknown attribute "rnnexport.weight"}}
module attributes {rnnexport.weight = "w"} {}

// -----

// Only a result has a target.
// expected-error @+1 {{unknown attribute "rnnexport.target"}}
func.func private @f(tensor<2xf32> {rnnexport.target = 0})

// -----

// Names.
// expected-error @+1 {{must be a string}}
func.func private @f(tensor<2xf32> {rnnexport.name = 1})

// -----

// Roles of arguments.
// expected-error @+1 {{must be one of parameter, buffer}}
func.func private @f(tensor<2xf32> {rnnexport.role = "output"})

// -----

// Roles of results.
// expected-error @+1 {{must be one of buffer_update}}
func.func private @f(tensor<2xf32>) -> (tensor<3xf32> {rnnexport.role = "input"})

// -----

// Unsigned types.
// expected-error @+1 {{must be the unsigned type as wide as the elements}}
func.func private @f(tensor<2xf32> {rnnexport.dtype = "uint32"})

// -----

// Axis labels.
// expected-error @+1 {{must be one string per axis}}
func.func private @f(tensor<2xf32> {rnnexport.axes = ["T", "B"]})

// -----

// Symbols.
// expected-error @+1 {{must be a symbol reference}}
func.func private @f(tensor<2xf32> {rnnexport.symbol = "s"})

// -----

// Initial values.
// expected-error @+1 {{must be dense elements that fit the argument}}
func.func private @f(tensor<2xf32> {rnnexport.initial = dense<0.0> : tensor<3xf32>})

// -----

// A target out of range.
// expected-error @+1 {{must be the position of an argument}}
func.func private @f(tensor<2xf32>) -> (tensor<3xf32> {rnnexport.target = 1})

// -----

// A target of another type.
// expected-error @+1 {{must be the position of an argument}}
func.func private @f(tensor<2xf32>) -> (tensor<3xf32> {rnnexport.target = 0})
