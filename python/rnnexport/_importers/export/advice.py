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
'{name}' keeps state between calls that is not a tensor of one shape. Declare it in __init__:
    self.register_buffer("{attribute}", torch.zeros(...))
or pass the state in and return it"""

TRACE = "PyTorch cannot export this line: {cause}"

SCRIPT = "{reason}.\nTorchScript, which keeps Python's control flow, fails too: {cause}"
