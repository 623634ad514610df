import subprocess
import sys
import zipfile

from tests.support import REPOSITORY, cli_json, counts, finish, start


def test_the_wheel_is_complete(images, masks, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    env = {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    where = finish(start("-c", "import saljob; print(saljob.__file__)", program=[sys.executable], env=env))[0]
    assert where.startswith(str(tmp_path))
    assert (
        counts(cli_json("run", images, "--method", "ft", "--masks", masks, "--report", "r", env=env), "ft")[0]
        == 6
    )
