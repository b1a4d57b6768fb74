# cmake -DINPUT=<file> -DNAME=<variable> -DOUTPUT=<file.cpp> -P EmbedFile.cmake
# Defines one of the variables that lib/Target/Embedded.h declares.

file(READ "${INPUT}" hex HEX)
file(SIZE "${INPUT}" size)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE "${OUTPUT}" "#include \"Embedded.h\"
alignas(8) static const char bytes[] = \"${escaped}\";
const std::string_view mlir::rnnexport::embedded::${NAME}{bytes, ${size}};
")
