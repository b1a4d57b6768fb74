"""What to tell a user whose Python code cannot be compiled."""

_KEEP_IT_INSIDE = "Keep it in an attribute of the module, or pass it in and return it"

OUTSIDE = (
    "a call changes '{name}', which lies outside the module, where a compiled model cannot "
    f"follow it. {_KEEP_IT_INSIDE}"
)

ITERATOR = (
    "a call draws from the iterator '{name}', which a compiled model cannot follow. "
    "Keep a position in an attribute of the module instead"
)

DRAWN = """\
a call draws random numbers from '{name}', and a compiled model would repeat one draw for ever. \
Draw them with torch.rand and its kin, or only `if self.training`"""

FAILS = "this line works in PyTorch, but fails when it is compiled: {why}"

NUMPY = "NumPy cannot work on values that are known only at run time; use PyTorch"

UNSTEADY = """\
two calls with the same inputs and state give different results, so the model reads something \
else, such as the clock, a file or a generator of its own. Pass that in as a tensor"""

SEALED_STATE = """\
a call changes '{name}', a {kind}, which cannot be state. Keep tensors or numbers instead, in \
attributes, lists or dicts"""

SEALED = """\
a {kind} is changed or drawn from inside a branch or a loop that runs at run time, but was made \
before it. Use a tensor or a list instead, or make it inside"""

COPIED = """\
this changes a list, a dict or an object that may also be in use under another name, and that \
cannot be settled when compiling; change a copy instead"""

IDENTITY = "whether these are one object is known only at run time; keep a flag beside them instead"

RECURSION = """\
'{name}' calls itself for as long as a condition on the data holds, and only a loop can do that at \
run time. Write it as one, with a list as its stack if it needs one"""

CAUGHT = """\
this raises {kind} on a condition that is known only at run time, and code outside that condition \
catches it. Test the condition with `if` there instead"""

NO_SOURCE = """\
'{name}' runs as it is, since its source cannot be found or has changed since it was imported, \
and so it cannot use {what}. Define it in a file or a notebook, and import that again"""
