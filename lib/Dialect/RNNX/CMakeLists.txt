rnnexport_library(RNNXDialect
  IR/ConstantBytes.cpp
  IR/Folds.cpp
  IR/RNNXDialect.cpp
  IR/Sizes.cpp
  IR/Verifiers.cpp)
