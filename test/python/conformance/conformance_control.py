"""Examples of control flow and state."""

import numpy as np
from conformance_format import Call, Example, Failure, Page, dense, page


@page("rnnexport.while")
def _(op, numbers):
    def halve(x):
        steps = 0
        while x[0] > 0.1:
            x, steps = x / 2, steps + 1
        # The values that the test forwards are the results.
        return [np.array(steps), -x]

    halving = """
        func.func @halve(%start: tensor<?xf32>) -> (tensor<i64>, tensor<?xf32>) {
          %first = arith.constant 0 : index
          %zero = arith.constant 0 : i64
          %one = arith.constant 1 : i64
          %limit = arith.constant 0.1 : f32
          %size = tensor.dim %start, %first : tensor<?xf32>
          %factor = arith.constant -0.5 : f32
          %factors = tensor.splat %factor[%size] : tensor<?xf32>
          %steps, %last = rnnexport.while (%i = %zero : i64, %x = %start : tensor<?xf32>) {
            %head = tensor.extract %x[%first] : tensor<?xf32>
            %more = arith.cmpf ogt, %head, %limit : f32
            %negated = arith.negf %x : tensor<?xf32>
            rnnexport.condition(%more : i1) %i, %negated : i64, tensor<?xf32>
          } do {
          ^bb0(%i: i64, %x: tensor<?xf32>):
            %next = arith.addi %i, %one : i64
            %half = arith.mulf %x, %factors : tensor<?xf32>
            rnnexport.yield %next, %half : i64, tensor<?xf32>
          }
          %count = tensor.from_elements %steps : tensor<i64>
          return %count, %last : tensor<i64>, tensor<?xf32>
        }"""
    growing = """
        func.func @NAME(%start: tensor<?xf32>) -> tensor<?xf32> {
          %first = arith.constant 0 : index
          %five = arith.constant 5 : index
          %last = rnnexport.while (%x = %start : tensor<?xf32>) RESIZES{
            %size = tensor.dim %x, %first : tensor<?xf32>
            %short = arith.cmpi slt, %size, %five : index
            %more = tensor.from_elements %short : tensor<i1>
            rnnexport.condition(%more : tensor<i1>) %x : tensor<?xf32>
          } do {
          ^bb0(%x: tensor<?xf32>):
            %negated = arith.negf %x : tensor<?xf32>
            %longer = tensor.concat dim(0) %x, %negated
                : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
            rnnexport.yield %longer : tensor<?xf32>
          }
          return %last : tensor<?xf32>
        }"""
    x, long = numbers(2), numbers(5)
    starts = [np.float32([0.93, -0.4, 0.7]), np.float32([0.05, 0.6])]
    return Page(
        "NumPy",
        [
            Example("halve", halving, [Call([start], halve(start)) for start in starts]),
            Example(
                "resizes",
                growing.replace("NAME", "resizes").replace("RESIZES", "resizes [0] "),
                [Call([x], [np.concatenate([x, -x, -x, x])])],
            ),
            Example(
                "keeps_its_size",
                growing.replace("NAME", "keeps_its_size").replace("RESIZES", ""),
                [Call([long], [long]), Call([x], Failure())],
            ),
        ],
    )


@page("rnnexport.cond")
def _(op, numbers):
    text = """
        func.func @choose(%p: tensor<i1>, %x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
          %a, %b = rnnexport.cond %p : tensor<i1> -> tensor<?xf32>, tensor<?xf32> {
            %negated = arith.negf %x : tensor<?xf32>
            rnnexport.yield %negated, %x : tensor<?xf32>, tensor<?xf32>
          } else {
            %twice = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
            %square = arith.mulf %x, %x : tensor<?xf32>
            rnnexport.yield %twice, %square : tensor<?xf32>, tensor<?xf32>
          }
          return %a, %b : tensor<?xf32>, tensor<?xf32>
        }"""
    x = numbers(3)
    calls = [Call([True, x], [-x, x]), Call([False, x], [np.tile(x, 2), x * x])]
    return Page("NumPy", [Example("choose", text, calls)])


@page("rnnexport.loop_for")
def _(op, numbers):
    w, h, x = numbers(1, 2), numbers(1, 2), numbers(4, 2)

    def scan(x):
        states = [h]
        for row in x:
            states.append(np.tanh(states[-1] * w + row))
        return [states[-1], np.concatenate(states)[1:]]

    scanning = f"""
        func.func @scan(%x: tensor<?x2xf32> {{rnnexport.axes = ["T", "F"]}})
            -> (tensor<1x2xf32>, tensor<?x2xf32>) {{
          %first = arith.constant 0 : index
          %w = arith.constant {dense(w)}
          %start = arith.constant {dense(h)}
          %none = tensor.empty() : tensor<0x2xf32>
          %steps = tensor.dim %x, %first : tensor<?x2xf32>
          %last, %all = rnnexport.loop_for %i to %steps carry(%h = %start : tensor<1x2xf32>)
              concat(%none along 0 : tensor<0x2xf32> -> tensor<?x2xf32>) {{
            %row = tensor.extract_slice %x[%i, 0] [1, 2] [1, 1] : tensor<?x2xf32> to tensor<1x2xf32>
            %kept = arith.mulf %h, %w : tensor<1x2xf32>
            %sum = arith.addf %kept, %row : tensor<1x2xf32>
            %next = math.tanh %sum : tensor<1x2xf32>
            rnnexport.continue carry(%next : tensor<1x2xf32>) concat(%next : tensor<1x2xf32>)
          }}
          return %last, %all : tensor<1x2xf32>, tensor<?x2xf32>
        }}"""

    def stop(start, x):
        count = (np.argmax(x < 0) + 1 if any(x < 0) else len(x)) * start
        return Call([start, x], [x[:count]])

    stopping = """
        func.func @until_negative(%start: tensor<i1>, %x: tensor<?xf32>) -> tensor<?xf32> {
          %first = arith.constant 0 : index
          %zero = arith.constant 0.0 : f32
          %none = tensor.empty() : tensor<0xf32>
          %steps = tensor.dim %x, %first : tensor<?xf32>
          %all = rnnexport.loop_for %i to %steps while(%start : tensor<i1>)
              concat(%none along 0 : tensor<0xf32> -> tensor<?xf32>) {
            %value = tensor.extract %x[%i] : tensor<?xf32>
            %more = arith.cmpf oge, %value, %zero : f32
            %piece = tensor.from_elements %value : tensor<1xf32>
            rnnexport.continue while(%more : i1) concat(%piece : tensor<1xf32>)
          }
          return %all : tensor<?xf32>
        }"""

    def grow(trips):
        steps = [np.tile(x[:2], 2**trip) for trip in range(max(trips, 0) + 1)]
        return Call([trips, x[:2]], [steps[-1], np.hstack([-x[:2], *steps[:-1]])])

    growing = """
        !rows = tensor<2x?xf32>
        func.func @resizes(%trips: tensor<i64>, %x: !rows) -> (!rows, !rows) {
          %wide = tensor.extract %trips[] : tensor<i64>
          %n = arith.index_cast %wide : i64 to index
          %prefix = arith.negf %x : !rows
          %last, %all = rnnexport.loop_for %i to %n carry(%now = %x : !rows)
              concat(%prefix along 1 : !rows -> !rows) resizes [0] {
            %longer = tensor.concat dim(1) %now, %now : (!rows, !rows) -> !rows
            rnnexport.continue carry(%longer : !rows) concat(%now : !rows)
          }
          return %last, %all : !rows, !rows
        }"""
    signs = np.float32([0.3, 0.8, -0.2, 0.5])
    stops = [stop(True, signs), stop(True, signs[:2]), stop(False, signs)]
    return Page(
        "NumPy",
        [
            Example("scan", scanning, [Call([part], scan(part)) for part in (x, x[:0])]),
            Example("until_negative", stopping, stops),
            Example("resizes", growing, [grow(2), grow(-1)]),
        ],
    )


@page("rnnexport.assert")
def _(op, numbers):
    text = """
        func.func @three_rows(%x: tensor<?xf32>, %allowed: tensor<i1>) -> tensor<?xf32> {
          %first = arith.constant 0 : index
          %three = arith.constant 3 : index
          %rows = tensor.dim %x, %first : tensor<?xf32>
          %same = arith.cmpi eq, %rows, %three : index
          rnnexport.assert %same, "expected three rows, got {}"(%rows : index) : i1
          rnnexport.assert %allowed, "not in {{allowed}}" : tensor<i1>
          return %x : tensor<?xf32>
        }"""
    x = numbers(3)
    calls = [
        Call([x, True], [x]),
        # cf.assert cannot show a value.
        Call([x[:2], True], Failure("expected three rows, got {{[2?].*}}")),
        Call([x, False], Failure("not in {allowed}{{.*}}")),
    ]
    return Page("NumPy", [Example("three_rows", text, calls)])


@page("rnnexport.param", "rnnexport.constant")
def _(op, numbers):
    scale, shift, x = numbers(3), numbers(3), numbers(3)
    levels = np.uint8([200, 7, 129])
    text = f"""
        {op} @scale : tensor<3xf32> = {dense(scale)}
        {op} @"layer.shift" : tensor<3xf32> = dense_resource<shift> : tensor<3xf32>
        {op} @levels : tensor<3xi8> = {dense(levels.view(np.int8))} {{dtype = "uint8"}}
        func.func @read(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xi32>) {{
          %scale = rnnexport.get @scale : tensor<3xf32>
          %shift = rnnexport.get @"layer.shift" : tensor<3xf32>
          %levels = rnnexport.get @levels : tensor<3xi8>
          %scaled = arith.mulf %x, %scale : tensor<3xf32>
          %y = arith.addf %scaled, %shift : tensor<3xf32>
          %wide = arith.extui %levels : tensor<3xi8> to tensor<3xi32>
          return %y, %wide : tensor<3xf32>, tensor<3xi32>
        }}"""
    # A resource starts with its alignment.
    blob = (np.int32(4).tobytes() + shift.tobytes()).hex().upper()
    ending = f'\n{{-# dialect_resources: {{builtin: {{shift: "0x{blob}"}}}} #-}}\n'
    calls = [Call([x], [x * scale + shift, levels.astype(np.int32)])]
    return Page("NumPy", [Example("read", text, calls)], ending)


@page("rnnexport.buffer")
def _(op, numbers):
    total, history, x, y = numbers(2), numbers(1), numbers(2), numbers(2)
    text = f"""
        rnnexport.buffer @total : tensor<2xf32> = {dense(total)}
        rnnexport.buffer non_persistent @history : tensor<?xf32> = {dense(history)}
        rnnexport.buffer @step : tensor<i8> = dense<-56> : tensor<i8> {{dtype = "uint8"}}
        func.func @add(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<?xf32>, tensor<i32>) {{
          %total = rnnexport.get @total : tensor<2xf32>
          %sum = arith.addf %total, %x : tensor<2xf32>
          rnnexport.set @total, %sum : tensor<2xf32>
          %history = rnnexport.get @history : tensor<?xf32>
          %longer = tensor.concat dim(0) %history, %x
              : (tensor<?xf32>, tensor<2xf32>) -> tensor<?xf32>
          rnnexport.set @history, %longer : tensor<?xf32>
          %step = rnnexport.get @step : tensor<i8>
          %wide = arith.extui %step : tensor<i8> to tensor<i32>
          return %sum, %longer, %wide : tensor<2xf32>, tensor<?xf32>, tensor<i32>
        }}"""
    calls = [
        Call([x], [total + x, np.hstack([history, x]), np.int32(200)]),
        Call([y], [total + x + y, np.hstack([history, x, y]), np.int32(200)]),
    ]
    return Page("NumPy", [Example("add", text, calls)])


@page("rnnexport.get")
def _(op, numbers):
    start, x, y = numbers(2), numbers(2), numbers(2)
    swap = f"""
        rnnexport.buffer @held : tensor<2xf32> = {dense(start)}
        func.func @swap(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {{
          %before = rnnexport.get @held : tensor<2xf32>
          rnnexport.set @held, %x : tensor<2xf32>
          %after = rnnexport.get @held : tensor<2xf32>
          return %before, %after : tensor<2xf32>, tensor<2xf32>
        }}"""
    peek = """
        func.func @peek() -> tensor<2xf32> {
          %held = rnnexport.get @held : tensor<2xf32>
          return %held : tensor<2xf32>
        }"""
    swaps = [Call([x], [start, x]), Call([y], [x, y])]
    return Page("NumPy", [Example("swap", swap, swaps), Example("peek", peek, [Call([], [y])])])


@page("rnnexport.set")
def _(op, numbers):
    start, x = numbers(2), numbers(2)
    text = f"""
        rnnexport.buffer @total : tensor<2xf32> = {dense(start)}
        func.func @add(%x: tensor<2xf32>, %times: tensor<i64>, %commit: tensor<i1>)
            -> tensor<2xf32> {{
          %wide = tensor.extract %times[] : tensor<i64>
          %n = arith.index_cast %wide : i64 to index
          rnnexport.loop_for %i to %n {{
            %total = rnnexport.get @total : tensor<2xf32>
            %sum = arith.addf %total, %x : tensor<2xf32>
            rnnexport.set @total, %sum : tensor<2xf32>
            rnnexport.continue
          }}
          rnnexport.assert %commit, "undone" : tensor<i1>
          %total = rnnexport.get @total : tensor<2xf32>
          return %total : tensor<2xf32>
        }}"""
    calls = [
        Call([x, 2, True], [start + 2 * x]),
        Call([x, 3, False], Failure()),
        Call([x, 0, True], [start + 2 * x]),
    ]
    return Page("NumPy", [Example("add", text, calls)])


@page("rnnexport.write_back")
def _(op, numbers):
    text = """
        func.func @update(%x: tensor<?xf32>, %y: tensor<?xf32>, %again: tensor<i1>)
            -> tensor<?xf32> {
          %negated = arith.negf %x : tensor<?xf32>
          rnnexport.write_back %negated to %x : tensor<?xf32>
          rnnexport.cond %again : tensor<i1> {
            rnnexport.write_back %y to %x : tensor<?xf32>
            rnnexport.yield
          } else {
            rnnexport.yield
          }
          %twice = arith.addf %x, %x : tensor<?xf32>
          return %twice : tensor<?xf32>
        }"""
    x, y = numbers(3), numbers(3)
    calls = [
        Call([x, y, False], [2 * x, -x]),
        Call([x, y, True], [2 * x, y]),
        Call([x, y[:2], True], Failure()),
    ]
    return Page("NumPy", [Example("update", text, calls)])
