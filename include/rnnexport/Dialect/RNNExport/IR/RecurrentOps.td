#ifndef RNNEXPORT_RECURRENT_OPS_TD
#define RNNEXPORT_RECURRENT_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/Interfaces.td"
include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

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
defvar LayerWeightSyntax = !strconcat(
    "`weights` `(` $input_weights `,` $recurrent_weights `)`", BiasSyntax);
defvar CellWeightSyntax = !strconcat([{
    (`input_weights` `(` $input_weights^ `)`)?
    `recurrent_weights` `(` $recurrent_weights `)`
}], BiasSyntax);
defvar SequenceSyntax = "(`lengths` `(` $lengths^ `)`)? (`reverse` $reverse^)?";
defvar HiddenSyntax = "$input `state` `(` $hidden `)`";
defvar LstmStateSyntax = "$input `state` `(` $hidden `,` $cell `)`";
defvar LstmSyntax = [{
    (`projection` `(` $projection^ `)`)? (`peepholes` `(` $peepholes^ `)`)?
}];

class RNNExport_RecurrentOp<string mnemonic, int gates, list<string> syntax>
    : RNNExport_Op<mnemonic, [AttrSizedOperandSegments, NoMemoryEffect,
                              RNNExport_RecurrentOpInterface]> {
  let assemblyFormat = !interleave(syntax, " ")
      # " attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration =
      "static int64_t getGateCount() { return " # gates # "; }";
}

def RNNExport_LSTMOp : RNNExport_RecurrentOp<"lstm", 4,
    [LstmStateSyntax, LayerWeightSyntax, LstmSyntax, SequenceSyntax]> {
  let summary = "One LSTM layer, in one direction";
  let description = [{
    Applies `rnnexport.lstm_cell` to each step of a time-major input, and
    returns every step's hidden state and the final states. With `reverse` it
    starts from the last step; outputs stay aligned with their inputs.

    With `lengths`, row b takes only the steps before `lengths[b]`. Its later
    outputs are zero, and its later inputs have no influence. The call fails
    if a length is outside [0, T]. A row that takes no step keeps its state.

    ```mlir
    %y, %h, %c = rnnexport.lstm %x state(%h0, %c0) weights(%w, %r) reverse
        : (tensor<?x2x5xf32>, tensor<2x8xf32>, tensor<2x8xf32>,
           tensor<32x5xf32>, tensor<32x8xf32>)
        -> (tensor<?x2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>)
    ```

    All six recurrent ops share these shapes, for G gates. P is H unless there
    is a projection.

    | Value | Shape |
    |---|---|
    | `input` | [T,B,I] for a layer, [B,I] for a cell |
    | `input` of a cell with no `input_weights` | [B,G*H]: their product |
    | hidden states, cell states | [B,P], [B,H] |
    | `input_weights`, `recurrent_weights` | [G*H,I], [G*H,P] |
    | `input_bias`, `recurrent_bias` | [G*H] |
    | `projection`, `peepholes` | [P,H], [3*H] |
    | `lengths` | [B] |
    | `output` | [T,B,P] |

    Constraints:
    - (C1) All values but `lengths` have one element type. 16-bit floats are
      computed in f32.
    - (C2) Each value has the rank in the table.
    - (C3) I, H and P are static and positive.
    - (C4) The static sizes agree with the table. The call fails if dynamic
      ones do not.
    - (C5) `clip` is positive.
  }];
  let arguments = !con(LstmInputs, LayerWeights, LstmOptions, Sequence);
  let results = (outs FloatTensor:$output, FloatTensor:$final_hidden,
                      FloatTensor:$final_cell);
}

def RNNExport_GRUOp : RNNExport_RecurrentOp<"gru", 3,
    [HiddenSyntax, LayerWeightSyntax, SequenceSyntax]> {
  let summary = "One GRU layer, in one direction";
  let description = [{
    Applies `rnnexport.gru_cell` to each step. Everything else is as in
    `rnnexport.lstm`.
  }];
  let arguments = !con(HiddenInputs, LayerWeights, GruOptions, Sequence);
  let results = (outs FloatTensor:$output, FloatTensor:$final_hidden);
}

def RNNExport_RNNOp : RNNExport_RecurrentOp<"rnn", 1,
    [HiddenSyntax, LayerWeightSyntax, SequenceSyntax]> {
  let summary = "One Elman layer, in one direction";
  let description = [{
    Applies `rnnexport.rnn_cell` to each step. Everything else is as in
    `rnnexport.lstm`.
  }];
  let arguments = !con(HiddenInputs, LayerWeights, RnnOptions, Sequence);
  let results = (outs FloatTensor:$output, FloatTensor:$final_hidden);
}

def RNNExport_LSTMCellOp : RNNExport_RecurrentOp<"lstm_cell", 4,
    [LstmStateSyntax, CellWeightSyntax, LstmSyntax]> {
  let summary = "One LSTM step";
  let description = [{
    Let `a = input * input_weights^T + input_bias` and
    `u = hidden * recurrent_weights^T + recurrent_bias`. Cut `s = a + u` into
    the gates i, f, g, o, and `peepholes` into i, f, o. Then, elementwise:

    ```
    i = gate(s_i + p_i cell)
    f = gate(s_f + p_f cell), or 1 - i with couple_input_forget
    next_cell = f cell + i candidate(s_g)
    o = gate(s_o + p_o next_cell)
    next_hidden = o cell_activation(next_cell), times projection^T if given
    ```

    `gate` defaults to sigmoid, and the other activations to tanh. `clip`
    bounds the magnitude of the arguments of `gate` and `candidate`. Shapes and
    constraints are those of `rnnexport.lstm`.

    ```mlir
    %h1, %c1 = rnnexport.lstm_cell %a state(%h, %c) recurrent_weights(%r)
        : (tensor<2x32xf32>, tensor<2x8xf32>, tensor<2x8xf32>, tensor<32x8xf32>)
        -> (tensor<2x8xf32>, tensor<2x8xf32>)
    ```
  }];
  let arguments = !con(LstmInputs, CellWeights, LstmOptions);
  let results = (outs FloatTensor:$next_hidden, FloatTensor:$next_cell);
}

def RNNExport_GRUCellOp
    : RNNExport_RecurrentOp<"gru_cell", 3, [HiddenSyntax, CellWeightSyntax]> {
  let summary = "One GRU step";
  let description = [{
    With `a`, `u`, `s`, `clip` and the activations as in `rnnexport.lstm_cell`,
    and the gates ordered r, z, n:

    ```
    r = gate(s_r)
    z = gate(s_z)
    n = candidate(a_n + r u_n)
    next_hidden = n + z (hidden - n)
    ```

    With `reset_before_product`, ONNX's default, `u_n` is computed from
    `r hidden` in place of `hidden`, and `n = candidate(a_n + u_n)`.
  }];
  let arguments = !con(HiddenInputs, CellWeights, GruOptions);
  let results = (outs FloatTensor:$next_hidden);
}

def RNNExport_RNNCellOp
    : RNNExport_RecurrentOp<"rnn_cell", 1, [HiddenSyntax, CellWeightSyntax]> {
  let summary = "One Elman step";
  let description = [{
    `next_hidden = activation(s)`, with `s` and `clip` as in
    `rnnexport.lstm_cell`. The activation defaults to tanh.
  }];
  let arguments = !con(HiddenInputs, CellWeights, RnnOptions);
  let results = (outs FloatTensor:$next_hidden);
}

#endif // RNNEXPORT_RECURRENT_OPS_TD
