#ifndef RNNEXPORT_RECURRENT_OPS_TD
#define RNNEXPORT_RECURRENT_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// Shapes, for G gates: input [T,B,I] or [B,I]; hidden [B,Ho]; cell [B,H];
// input_weights [G*H,I]; recurrent_weights [G*H,Ho]; each bias [G*H];
// projection [Ho,H]; peepholes [3*H], ordered i f o; lengths [B]; output
// [T,B,Ho]. Only T and B may be dynamic. Gates are ordered i f g o, or r z n.
// A cell with no input_weights takes their product, [B,G*H], as its input.

defvar FloatTensor = RNNExport_FloatTensor;
defvar Activation = OptionalAttr<RNNExport_ActivationAttr>;

defvar LayerWeights = (ins
    FloatTensor:$input_weights, FloatTensor:$recurrent_weights,
    Optional<FloatTensor>:$input_bias, Optional<FloatTensor>:$recurrent_bias);
defvar CellWeights = (ins
    Optional<FloatTensor>:$input_weights, FloatTensor:$recurrent_weights,
    Optional<FloatTensor>:$input_bias, Optional<FloatTensor>:$recurrent_bias);
defvar Sequence = (ins
    Optional<1DTensorOf<[I32, I64]>>:$lengths, UnitAttr:$reverse);

defvar HiddenInputs = (ins FloatTensor:$input, FloatTensor:$hidden);
defvar LstmInputs = !con(HiddenInputs, (ins FloatTensor:$cell));
defvar LstmOptions = (ins
    Optional<FloatTensor>:$projection, Optional<FloatTensor>:$peepholes,
    OptionalAttr<F64Attr>:$clip, UnitAttr:$couple_input_forget,
    Activation:$gate_activation, Activation:$candidate_activation,
    Activation:$cell_activation);
defvar GruOptions = (ins
    OptionalAttr<F64Attr>:$clip, UnitAttr:$reset_before_product,
    Activation:$gate_activation, Activation:$candidate_activation);
defvar RnnOptions = (ins OptionalAttr<F64Attr>:$clip, Activation:$activation);

defvar BiasSyntax = [{
    (`input_bias` `(` $input_bias^ `)`)?
    (`recurrent_bias` `(` $recurrent_bias^ `)`)?
}];
defvar LayerWeightSyntax =
    "`weights` `(` $input_weights `,` $recurrent_weights `)`" # BiasSyntax;
defvar CellWeightSyntax = [{
    (`input_weights` `(` $input_weights^ `)`)?
    `recurrent_weights` `(` $recurrent_weights `)`
}] # BiasSyntax;
defvar SequenceSyntax = "(`lengths` `(` $lengths^ `)`)? (`reverse` $reverse^)?";
defvar HiddenSyntax = "$input `state` `(` $hidden `)`";
defvar LstmStateSyntax = "$input `state` `(` $hidden `,` $cell `)`";
defvar LstmSyntax = [{
    (`projection` `(` $projection^ `)`)? (`peepholes` `(` $peepholes^ `)`)?
}];

class RNNExport_RecurrentOp<string mnemonic, string syntax>
    : RNNExport_Op<mnemonic, [AttrSizedOperandSegments, NoMemoryEffect]> {
  let assemblyFormat =
      syntax # " attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def RNNExport_LSTMOp : RNNExport_RecurrentOp<"lstm",
    LstmStateSyntax # LayerWeightSyntax # LstmSyntax # SequenceSyntax> {
  let arguments = !con(LstmInputs, LayerWeights, LstmOptions, Sequence);
  let results = (outs FloatTensor:$output, FloatTensor:$final_hidden,
                      FloatTensor:$final_cell);
}

def RNNExport_GRUOp : RNNExport_RecurrentOp<"gru",
    HiddenSyntax # LayerWeightSyntax # SequenceSyntax> {
  let arguments = !con(HiddenInputs, LayerWeights, GruOptions, Sequence);
  let results = (outs FloatTensor:$output, FloatTensor:$final_hidden);
}

def RNNExport_RNNOp : RNNExport_RecurrentOp<"rnn",
    HiddenSyntax # LayerWeightSyntax # SequenceSyntax> {
  let arguments = !con(HiddenInputs, LayerWeights, RnnOptions, Sequence);
  let results = (outs FloatTensor:$output, FloatTensor:$final_hidden);
}

def RNNExport_LSTMCellOp : RNNExport_RecurrentOp<"lstm_cell",
    LstmStateSyntax # CellWeightSyntax # LstmSyntax> {
  let arguments = !con(LstmInputs, CellWeights, LstmOptions);
  let results = (outs FloatTensor:$next_hidden, FloatTensor:$next_cell);
}

def RNNExport_GRUCellOp
    : RNNExport_RecurrentOp<"gru_cell", HiddenSyntax # CellWeightSyntax> {
  let arguments = !con(HiddenInputs, CellWeights, GruOptions);
  let results = (outs FloatTensor:$next_hidden);
}

def RNNExport_RNNCellOp
    : RNNExport_RecurrentOp<"rnn_cell", HiddenSyntax # CellWeightSyntax> {
  let arguments = !con(HiddenInputs, CellWeights, RnnOptions);
  let results = (outs FloatTensor:$next_hidden);
}

#endif // RNNEXPORT_RECURRENT_OPS_TD
