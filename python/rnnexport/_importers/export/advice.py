"""What to tell a user whose Python code neither route can compile."""

LOOP = """\
this line turns a dynamic size into a fixed number of steps. Write the loop as a scan:
    from torch._higher_order_ops import scan
    state, ys = scan(lambda state, x_t: (new_state, y_t), state, x)
or with torch.while_loop or rnnexport.loop_for, or leave the axis out of dynamic_shapes"""

SIZE = """\
this line depends on the value of a dynamic size. Use x.shape[0] rather than len(x) or int(...),
and write a test as:
    y = torch.cond(x.shape[0] == 1, if_true, if_false, (x,))
or bound the axis with torch.export.Dim(name, min=..., max=...) so that the test is settled"""

DATA = """\
this line needs a tensor's value while the model is traced. Write a branch or a loop as:
    y = torch.cond(x.sum() > 0, if_true, if_false, (x,))
    i, h = torch.while_loop(lambda i, h: i < n, step, (i, h))"""

STATE = """\
'{name}' keeps state between calls that is not a tensor of one shape. Keep tensors in buffers of
the module or of a registered submodule, declared in __init__:
    self.register_buffer("state", torch.zeros(...))
or pass the state in and return it"""

_KEEP_IT_INSIDE = """\
Keep it in the module, as with self.register_buffer(...), or pass it in and return it"""

OUTSIDE = (
    "a call changes '{name}', which lies outside the module, where a compiled model cannot "
    f"follow it. {_KEEP_IT_INSIDE}"
)

ITERATOR = (
    "a call draws from the iterator '{name}', which a compiled model cannot follow. "
    f"{_KEEP_IT_INSIDE}"
)

DRAWN = """\
a call draws random numbers from '{name}', and a compiled model would repeat one draw for ever. \
Draw them outside the model and pass them in, or draw them only `if self.training`"""

UNSTEADY = """\
two calls with the same inputs and state give different results, so the model reads something \
else, such as the clock, a file or a generator of its own. Pass that in as a tensor"""

SHARED = """\
'{name}' is state that '{other}' holds too. Keep it in one attribute"""

TRACE = "PyTorch cannot export this line: {cause}"

SCRIPT = "{reason}.\nTorchScript, which keeps Python's control flow, fails too: {cause}"
