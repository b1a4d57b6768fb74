import pytest

pytest.register_assert_rewrite("platform_driver", "platform_models")
