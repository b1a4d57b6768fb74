"""What a test asks of the machine that runs it."""

import platform

import pytest

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="runs x86-64 code")
