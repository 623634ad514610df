import pytest

from saljob import SaljobError
from saljob.datasets.pairing import pair


def partners(names, others):
    return [others[j] if j >= 0 else None for j in pair(names, others, "mask", "masks").partner]


@pytest.mark.parametrize(
    "form",
    ["{}.png", "{}.BMP", "{}.jpg", "{}.jpg.png", "{}_gt.png", "{}-Mask.png", "{}_RC.png", "{}_wCtr_Opt.png"],
)
def test_forms_of_a_name(form):
    stems = ["a/1", "b/1", "1", "10", "0_1_2", "cat_photo", "v1.2"]
    others = [form.format(stem) for stem in stems]
    assert partners([f"{stem}.jpg" for stem in stems], others[::-1]) == others


def test_letter_case_and_accents():
    assert partners(["Caf\u00e9.jpg"], ["cafe\u0301.png"]) == ["cafe\u0301.png"]
    assert partners(["a.jpg", "A.jpg"], ["A.png", "a.png"]) == ["a.png", "A.png"]


def test_an_equal_stem_wins_and_other_rules_are_reported():
    pairing = pair(
        ["1.jpg", "2.jpg", "cat.jpg"], ["1.png", "1_gt.png", "2_gt.png", "cat_sleeping.png"], "mask", ""
    )
    assert pairing.partner.tolist() == [0, 2, -1]
    assert pairing.summary()["paired_by"] == {"a mask's suffix, as in 2_gt.png": 1}


def test_a_longer_name_keeps_its_own_mask():
    masks = ["cat_gt.png", "cat_sleeping_gt.png"]
    assert partners(["cat.jpg", "cat_sleeping.jpg"], masks) == masks


def test_equal_stems():
    assert partners(["a.jpg", "a.png"], ["a.png.png", "a.jpg.png"]) == ["a.jpg.png", "a.png.png"]


def test_another_pictures_mask_is_not_taken():
    names = [f"{i}.jpg" for i in range(8)]
    masks = [f"{i}.png" for i in range(8)]
    pairing = pair([*names, "cat.jpg", "img.jpg"], [*masks, "cat_black.png", "img_2.png"], "mask", "masks")
    assert pairing.unused == ["cat_black.png", "img_2.png"]


@pytest.mark.parametrize(
    ("names", "masks", "why"),
    [
        (["a.jpg"], ["a.png", "a.bmp"], "a.bmp or a.png"),
        (["a.jpg", "a.png"], ["a.png"], "a.jpg or a.png"),
        (["a.jpg"], ["a_RC.png", "a_FT.png"], "a_FT.png or a_RC.png"),
        (["1.jpg", "2.jpg"], ["1_pred.png", "1_gt.png", "2_pred.png", "2_gt.png"], "1_gt.png or 1_pred.png"),
        (
            ["1.jpg", "2.jpg"],
            ["1_sal_fuse.png", "1_edge.png", "2_sal_fuse.png", "2_edge.png"],
            "1_edge.png or 1_sal",
        ),
        (["a.jpg"], ["A.png", "a_gt.png"], "A.png or a_gt.png"),
        (["cat.jpg"], ["cat_sleeping.png"], "differ in name"),
        (["a.jpg"], ["b.png"], "b.png and a.jpg"),
    ],
)
def test_ambiguity_is_explained(names, masks, why):
    with pytest.raises(SaljobError, match=why):
        pair(names, masks, "mask", "masks")
