import subprocess
import sys
import zipfile

from tests.support import REPOSITORY, cli_json, counts, finish, put, start


def test_the_wheel_is_complete(images, masks, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    assert next(tmp_path.glob("*.whl")).stat().st_size < 10e6
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    env = {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    where = finish(start("-c", "import saljob; print(saljob.__file__)", program=[sys.executable], env=env))[0]
    assert where.startswith(str(tmp_path))
    put(tmp_path / "site/torch/__init__.py", b"raise ImportError('PyTorch is not installed')")
    summary = cli_json("run", images, "--method", "net", "--masks", masks, "--report", "r", env=env)
    assert counts(summary, "net") == (6, 0, 0)
