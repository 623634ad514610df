"""Which edits make a user's method a new version."""

import pytest

from saljob.methods.function import UserFunction
from tests.support import put

FILES = {
    "pack/__init__.py": "",
    "pack/net.py": "import eager\ndef run(rgb):\n from . import near\n from .deep.part import X\n import lazy",
    "pack/near.py": "from other import piece",
    "pack/deep/__init__.py": "",
    "pack/deep/part.py": "X = 1",
    "other/piece.py": "",
    "eager.py": "",
    "lazy.py": "",
}
UNRELATED = {"pack/unused.py": "", "pack/.venv/lib/big.py": "", "other/unused.py": ""}


@pytest.mark.parametrize("edited", [*FILES, *UNRELATED])
def test_only_imported_code_counts(tmp_path, edited):
    for name, code in (FILES | UNRELATED).items():
        put(tmp_path / name, code.encode())
    before = UserFunction.named("pack.net:run").version
    with (tmp_path / edited).open("a") as file:
        file.write("\nY = 2")
    assert (UserFunction.named("pack.net:run").version != before) == (edited in FILES)
