import os

import pytest

from saljob import SaljobError
from saljob.datasets.archives import Archives
from saljob.datasets.given import Given
from saljob.datasets.scan import scan
from saljob.storage.location import folder_at
from tests.support import put


def scan_images(location, apart_from):
    return Given(location).photos(apart_from, Archives())


def make(folder, *names):
    for name in names:
        put(folder / name, b"x")
    return folder


def test_pictures_are_found_and_the_rest_counted(tmp_path):
    pictures = ["A.JPG", "a [1] *?.png", "a.jpg", "a.png", "d/" * 150 + "deep.webp", "é/猫.heic"]
    others = [".hidden.jpg", "._a.jpg", "__MACOSX/a.jpg", ".cache/a.jpg", "Thumbs.db", "notes.txt", "jpg"]
    os.mkfifo(tmp_path / "pipe.jpg")
    listing = scan(make(tmp_path, *pictures, *others))
    assert (listing.names.tolist(), listing.refused) == (pictures, {})
    assert listing.passed_over == {
        "hidden": 2,
        "hidden folders": 2,
        ".db": 1,
        ".txt": 1,
        "with no extension": 1,
    }


def test_a_listed_file_is_taken_whatever_its_name(tmp_path):
    names = [".hidden", "a.dat", "no extension", "v1.2/b"]
    assert (
        scan_images(put(make(tmp_path, *names) / "list", "\n".join(names).encode()), []).names.tolist() == names
    )


def test_photos_that_cannot_be_used_are_named(tmp_path):
    listing = scan(make(tmp_path, "a.jpg", "b.CR2", os.fsdecode(b"caf\xe9.jpg")))
    assert listing.names.tolist() == ["a.jpg"]
    assert "RAW" in listing.refused["b.CR2"]
    assert "UTF-8" in listing.refused["caf\\xe9.jpg"]


def test_links_are_followed_but_not_round_a_loop(tmp_path):
    make(tmp_path, "in/sub/a.jpg", "out/b.jpg", "beside.jpg")
    links = {"in/out": "out", "in/sub/loop": "in", "in/up": ".", "out/back": "in", "in/c.jpg": "out/b.jpg"}
    for link, target in {**links, "in/broken.jpg": "gone", "in/self": "in/self"}.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert scan(tmp_path / "in").names.tolist() == ["broken.jpg", "c.jpg", "out/b.jpg", "sub/a.jpg"]


def test_folders_that_all_link_to_each_other_do_not_multiply(tmp_path):
    make(tmp_path, *(f"{i}/a.jpg" for i in range(12)))
    for i in range(12):
        for j in range(12):
            (tmp_path / f"{i}/to{j}").symlink_to(tmp_path / str(j))
    assert 12 <= len(scan(tmp_path).names) <= 12 * 12


def test_our_own_folders_are_left_out(tmp_path):
    make(tmp_path, "a.jpg", "masks/a.png", "exported/a.png", "exported/.saljob-export")
    assert scan(tmp_path, [folder_at(tmp_path / "masks")]).names.tolist() == ["a.jpg"]
    assert scan(tmp_path / "exported").names.tolist() == ["a.png"]


def test_an_edit_that_keeps_size_and_mtime_changes_the_stamp(tmp_path):
    path = put(tmp_path / "a.jpg", b"x")
    before, status = scan(tmp_path).stamps[0], path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(b"y")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert scan(tmp_path).stamps[0] != before


def test_lists(tmp_path):
    make(tmp_path, "photos/a/1.jpg", "photos/b/2 x.jpg")
    text = f'\ufeffphotos/a/1.jpg\r\n\r\n"{tmp_path}/photos/b/2 x.jpg"\r\n./photos/a/1.jpg\r\nphotos/gone.jpg'
    beside = scan_images(put(tmp_path / "list.txt", text.encode()), [])
    assert beside.names.tolist() == ["photos/a/1.jpg", "photos/b/2 x.jpg", "photos/gone.jpg"]
    apart = scan_images(put(tmp_path / "lists/list.txt", b"../photos/a/1.jpg\n../photos/b/2 x.jpg"), [])
    assert (apart.folder, apart.names.tolist()) == (folder_at(tmp_path / "photos"), ["a/1.jpg", "b/2 x.jpg"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nothing", "does not exist"),
        ("text", "no images.*only 1 .txt"),
        ("raw", "RAW"),
        ("a.jpg", "one image"),
        ("bin", "UTF-8"),
    ],
)
def test_unusable_input(tmp_path, given, message):
    make(tmp_path, "text/a.txt", "raw/a.nef", "a.jpg")
    put(tmp_path / "bin", b"\xff\xfe\0")
    with pytest.raises(SaljobError, match=message):
        scan_images(tmp_path / given, [])
