#ifndef RNNEXPORT_CONTROL_OPS_TD
#define RNNEXPORT_CONTROL_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def RNNExport_WhileOp : RNNExport_Op<"while", [RecursiveMemoryEffects]> {
  let summary = "Repeats a body while a condition holds";
  let description = [{
    Both regions take the carried values. `test` ends in `rnnexport.condition`,
    which forwards them, and `body` in `rnnexport.yield`. Carried values keep
    their types. They keep their run-time sizes too, except those whose
    positions `resizes` lists.
  }];
  let arguments = (ins Variadic<RNNExport_Value>:$inits,
                       OptionalAttr<DenseI64ArrayAttr>:$resizes);
  let results = (outs Variadic<RNNExport_Value>:$results);
  let regions = (region SizedRegion<1>:$test, SizedRegion<1>:$body);
}

def RNNExport_ConditionOp : RNNExport_Op<"condition", [Pure, Terminator]> {
  let arguments = (ins RNNExport_Predicate:$predicate,
                       Variadic<RNNExport_Value>:$forwarded);
}

def RNNExport_YieldOp : RNNExport_Op<"yield", [Pure, Terminator]> {
  let arguments = (ins Variadic<RNNExport_Value>:$values);
}

def RNNExport_CondOp : RNNExport_Op<"cond", [RecursiveMemoryEffects]> {
  let summary = "Runs one of two regions";
  let description = [{
    The regions take no arguments and yield values of the result types. Their
    dynamic sizes may differ.
  }];
  let arguments = (ins RNNExport_Predicate:$predicate);
  let results = (outs Variadic<RNNExport_Value>:$results);
  let regions = (region SizedRegion<1>:$then_region,
                        SizedRegion<1>:$else_region);
}

def RNNExport_LoopForOp : RNNExport_Op<"loop_for",
    [AttrSizedOperandSegments, RecursiveMemoryEffects]> {
  let summary = "A counted loop that carries values and concatenates pieces";
  let description = [{
    The body takes the iteration number, an `index`, then the carried values.
    It runs `trip_count` times, or never if that is not positive. With
    `proceed`, it runs only while that predicate, and then the one given to
    `rnnexport.continue`, holds.

    The results are the final carried values, then one tensor per prefix: the
    prefix and each iteration's piece, concatenated along the matching entry of
    `axes`. Pieces may differ in size along that axis. A prefix is usually
    empty along it, and then its other sizes count only if there is no trip.
    `resizes` is as in `rnnexport.while`.
  }];
  let arguments = (ins Index:$trip_count,
                       Optional<RNNExport_Predicate>:$proceed,
                       Variadic<RNNExport_Value>:$inits,
                       Variadic<AnyRankedTensor>:$prefixes,
                       DenseI64ArrayAttr:$axes,
                       OptionalAttr<DenseI64ArrayAttr>:$resizes);
  let results = (outs Variadic<RNNExport_Value>:$results);
  let regions = (region SizedRegion<1>:$body);
}

def RNNExport_ContinueOp : RNNExport_Op<"continue",
    [AttrSizedOperandSegments, Pure, Terminator]> {
  let arguments = (ins Optional<RNNExport_Predicate>:$proceed,
                       Variadic<RNNExport_Value>:$carried,
                       Variadic<AnyRankedTensor>:$pieces);
}

def RNNExport_AssertOp : RNNExport_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the call unless a predicate holds";
  let description = [{
    Each `{}` in the message stands for the next of `values`. `{{` and `}}`
    stand for single braces.
  }];
  let arguments = (ins RNNExport_Predicate:$predicate, StrAttr:$message,
                       Variadic<AnyTypeOf<[Index, I64]>>:$values);
  let assemblyFormat = [{
    $predicate `,` $message (`(` $values^ `:` type($values) `)`)? attr-dict
    `:` type($predicate)
  }];
}

#endif // RNNEXPORT_CONTROL_OPS_TD
