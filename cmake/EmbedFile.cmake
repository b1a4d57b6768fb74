# cmake -DINPUT=<file> -DNAME=<variable> -DOUTPUT=<file.cpp> -P EmbedFile.cmake
# Defines a variable in the namespace of rnnexport/Runtime/Embedded.h.

file(READ "${INPUT}" hex HEX)
file(SIZE "${INPUT}" size)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE "${OUTPUT}" "#include \"rnnexport/Runtime/Embedded.h\"
namespace mlir::rnnexport::embedded {
alignas(8) static const char bytes[] = \"${escaped}\";
extern const std::string_view ${NAME}{bytes, ${size}};
}
")
