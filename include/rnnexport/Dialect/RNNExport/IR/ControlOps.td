#ifndef RNNEXPORT_CONTROL_OPS_TD
#define RNNEXPORT_CONTROL_OPS_TD

include "rnnexport/Dialect/RNNExport/IR/Interfaces.td"
include "rnnexport/Dialect/RNNExport/IR/RNNExportBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/LoopLikeInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class RNNExport_LoopOp<string mnemonic, list<string> loopMethods = [],
                       list<Trait> traits = []>
    : RNNExport_Op<mnemonic, traits # [
        RecursiveMemoryEffects,
        DeclareOpInterfaceMethods<RegionBranchOpInterface,
                                  ["getEntrySuccessorOperands"]>,
        DeclareOpInterfaceMethods<LoopLikeOpInterface, loopMethods # [
            "getRegionIterArgs", "getYieldedValuesMutable", "getLoopResults"]>,
        RNNExport_CarryingLoopOpInterface]> {
  let results = (outs Variadic<RNNExport_Value>:$results);
  code loopDeclarations = [{
    ::mlir::MutableOperandRange getCarriedInits() { return getInitsMutable(); }
    ::mlir::MutableOperandRange getCarriedOutgoing(::mlir::Region &region);
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def RNNExport_WhileOp : RNNExport_LoopOp<"while"> {
  let summary = "Repeats a body while a condition holds";
  let description = [{
    Both regions take the carried values. `test` ends in `rnnexport.condition`,
    which forwards them, and `body` in `rnnexport.yield`. Carried values keep
    their types. The call fails if their run-time sizes change, except for
    those whose positions `resizes` lists.

    ```mlir
    %steps, %last = rnnexport.while (%i = %zero : index,
                                     %x = %start : tensor<?xf32>) resizes [1] {
      %more = arith.cmpi slt, %i, %n : index
      rnnexport.condition(%more : i1) %i, %x : index, tensor<?xf32>
    } do {
    ^bb0(%i: index, %x: tensor<?xf32>):
      ...
      rnnexport.yield %next, %longer : index, tensor<?xf32>
    }
    ```

    Constraints:
    - (C1) The results have the types of `inits`.
    - (C2) So do the arguments of both regions.
    - (C3) The regions end in the terminators named above.
    - (C4) The values that they pass on have the types of `inits`.
    - (C5) `resizes` lists positions of carried tensors, in increasing order.
  }];
  let arguments = (ins Variadic<RNNExport_Value>:$inits,
                       OptionalAttr<DenseI64ArrayAttr>:$resizes);
  let regions = (region SizedRegion<1>:$test, SizedRegion<1>:$body);
  let extraClassDeclaration = loopDeclarations # "ConditionOp getCondition();";
}

def RNNExport_ConditionOp : RNNExport_Op<"condition", [
    HasParent<"WhileOp">, Pure, Terminator,
    DeclareOpInterfaceMethods<RegionBranchTerminatorOpInterface>]> {
  let summary = "Ends the test of a `rnnexport.while`";
  let description = [{
    The forwarded values go to the body if the predicate holds, and otherwise
    become the loop's results.
  }];
  let arguments = (ins RNNExport_Predicate:$predicate,
                       Variadic<RNNExport_Value>:$forwarded);
  let assemblyFormat = [{
    `(` $predicate `:` type($predicate) `)` attr-dict
    ($forwarded^ `:` type($forwarded))?
  }];
}

def RNNExport_YieldOp : RNNExport_Op<"yield", [
    ParentOneOf<["WhileOp", "CondOp"]>, Pure, ReturnLike, Terminator]> {
  let summary = "Ends the body of a `rnnexport.while`, or a branch";
  let arguments = (ins Variadic<RNNExport_Value>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def RNNExport_CondOp : RNNExport_Op<"cond", [
    NoRegionArguments, RecursiveMemoryEffects,
    DeclareOpInterfaceMethods<RegionBranchOpInterface>]> {
  let summary = "Runs one of two regions";
  let description = [{
    The dynamic sizes of the two regions' values may differ.

    ```mlir
    %y = rnnexport.cond %p : tensor<i1> -> tensor<?xf32> {
      rnnexport.yield %short : tensor<?xf32>
    } else {
      rnnexport.yield %long : tensor<?xf32>
    }
    ```

    Constraints:
    - (C1) The regions take no arguments.
    - (C2) Both end in `rnnexport.yield`.
    - (C3) They yield values of the result types.
  }];
  let arguments = (ins RNNExport_Predicate:$predicate);
  let results = (outs Variadic<RNNExport_Value>:$results);
  let regions = (region SizedRegion<1>:$then_region,
                        SizedRegion<1>:$else_region);
  let assemblyFormat = [{
    $predicate `:` type($predicate) (`->` type($results)^)?
    $then_region `else` $else_region attr-dict
  }];
  let hasVerifier = 1;
}

def RNNExport_LoopForOp : RNNExport_LoopOp<"loop_for",
    ["getLoopInductionVars"], [AttrSizedOperandSegments]> {
  let summary = "A counted loop that carries values and concatenates pieces";
  let description = [{
    The body takes the iteration number, an `index`, then the carried values.
    It runs `trip_count` times, or never if that is not positive. With
    `proceed`, it runs only while that predicate, and then the one given to
    `rnnexport.continue`, holds.

    The results are the final carried values, then one tensor per prefix: the
    prefix and each iteration's piece, concatenated along the matching entry of
    `axes`. Pieces may differ in size along that axis; the call fails if they
    differ along another. A prefix is usually empty along it, and then its
    other sizes count only if there is no trip. `resizes` is as in
    `rnnexport.while`.

    ```mlir
    %last, %all = rnnexport.loop_for %i to %n while(%start : i1)
        carry(%h = %h0 : tensor<1x4xf32>)
        concat(%none along 0 : tensor<0x4xf32> -> tensor<?x4xf32>) {
      ...
      rnnexport.continue while(%more : i1) carry(%next : tensor<1x4xf32>)
          concat(%next : tensor<1x4xf32>)
    }
    ```

    Constraints:
    - (C1) The results have the types of `inits`, then one per prefix.
    - (C2) The body takes an `index`, then the types of `inits`.
    - (C3) The body ends in `rnnexport.continue`.
    - (C4) That carries values of the types of `inits`.
    - (C5) `resizes` lists positions of carried tensors, in increasing order.
    - (C6) The loop and its terminator both have `proceed`, or neither does.
    - (C7) There is one axis and one piece per prefix.
    - (C8) Each axis is an axis of its result.
    - (C9) A prefix and its pieces have their result's element type and rank,
      and sizes compatible with it along the other axes.
  }];
  let arguments = (ins Index:$trip_count,
                       Optional<RNNExport_Predicate>:$proceed,
                       Variadic<RNNExport_Value>:$inits,
                       Variadic<AnyRankedTensor>:$prefixes,
                       DenseI64ArrayAttr:$axes,
                       OptionalAttr<DenseI64ArrayAttr>:$resizes);
  let regions = (region SizedRegion<1>:$body);
  let extraClassDeclaration = loopDeclarations # [{
    ContinueOp getContinue();
    ::mlir::Value getIteration() { return getBody().getArgument(0); }
    ::mlir::ResultRange getConcatenated() {
      return getResults().drop_front(getInits().size());
    }
  }];
}

def RNNExport_ContinueOp : RNNExport_Op<"continue", [
    AttrSizedOperandSegments, HasParent<"LoopForOp">, Pure, Terminator,
    DeclareOpInterfaceMethods<RegionBranchTerminatorOpInterface>]> {
  let summary = "Ends the body of a `rnnexport.loop_for`";
  let description = [{
    The carried values and the pieces count even if `proceed` is false.
  }];
  let arguments = (ins Optional<RNNExport_Predicate>:$proceed,
                       Variadic<RNNExport_Value>:$carried,
                       Variadic<AnyRankedTensor>:$pieces);
  let assemblyFormat = [{
    (`while` `(` $proceed^ `:` type($proceed) `)`)?
    (`carry` `(` $carried^ `:` type($carried) `)`)?
    (`concat` `(` $pieces^ `:` type($pieces) `)`)? attr-dict
  }];
}

def RNNExport_AssertOp : RNNExport_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the call unless a predicate holds";
  let description = [{
    Each `{}` in the message stands for the next of `values`. `{{` and `}}`
    stand for single braces.

    ```mlir
    rnnexport.assert %same, "expected {} rows, got {}"(%a, %b : index, index) : i1
    ```

    Constraints:
    - (C1) The message has no other braces.
    - (C2) It has one `{}` per value.
  }];
  let arguments = (ins RNNExport_Predicate:$predicate, StrAttr:$message,
                       Variadic<AnyTypeOf<[Index, I64]>>:$values);
  let assemblyFormat = [{
    $predicate `,` $message (`(` $values^ `:` type($values) `)`)? attr-dict
    `:` type($predicate)
  }];
  let extraClassDeclaration = [{
    /// The unescaped text before, between and after the values.
    ::llvm::SmallVector<std::string> getMessageParts();
  }];
  let hasVerifier = 1;
}

#endif // RNNEXPORT_CONTROL_OPS_TD
