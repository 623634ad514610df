import subprocess

import pytest

import saljob
from tests.support import cli, cli_json, counts, make_data, pixels


@pytest.mark.parametrize("size", ["4k", "24k", "500k"])
def test_a_full_disk_stops_the_run_and_more_room_resumes_it(tmp_path, size):
    images, _ = make_data(tmp_path, 200)
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", disk], check=True)
    try:
        words = ["run", images, "--method", "tests.user_methods:red", "--out", disk / "store", "--workers", 2]
        assert "No space left" in cli(*words, status=2)[1]
        subprocess.run(["mount", "-o", "remount,size=20m", disk], check=True)
        computed, reused, _ = counts(cli_json(*words), "tests.user_methods:red")
        assert computed + reused == 200 and (reused > 0 or size != "500k")
        maps = saljob.open(disk / "store")["tests.user_methods:red"]
        assert all((maps[path.name] == pixels(path)[..., 0]).all() for path in images.iterdir())
    finally:
        subprocess.run(["umount", disk], check=True)
