#ifndef RNNEXPORT_OPS_TD
#define RNNEXPORT_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/ControlOps.td"
include "rnnexport/Dialect/RNNExport/IR/QuantizeOps.td"
include "rnnexport/Dialect/RNNExport/IR/RecurrentOps.td"
include "rnnexport/Dialect/RNNExport/IR/StateOps.td"

#endif // RNNEXPORT_OPS_TD
