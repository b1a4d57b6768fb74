import shlex

import pytest

from rnnexport._cli import main


@pytest.fixture
def cli(capsys):
    def call(line, status=0):
        try:
            returned = main(shlex.split(line))
        except SystemExit as stop:
            returned = stop.code
        out, err = capsys.readouterr()
        assert returned == status, out + err
        return out + err

    return call
