import numpy as np
import pytest

from edge.cover.weights import Fit, read_scales
from edge.errors import UsageError

HEADER = "height_mm,diameter_mm,fresh_weight_g,dry_weight_g"
PLANT = {"height_mm": 110, "diameter_mm": 220}


def plants(count=20, noise=0.03):
    rng = np.random.default_rng(1)
    diameters = rng.uniform(120, 300, count)
    heights = diameters * rng.uniform(0.4, 0.6, count)
    fresh = 2e-5 * heights * diameters**2 * np.exp(rng.normal(0, noise, count))
    return np.c_[heights, diameters, fresh, fresh / 20].round(2)


def scales(tmp_path, rows, header=HEADER, separator=",", measure=None):
    lines = [separator.join(map(str, row)) for row in rows]
    text = "\n".join([header, *(line.replace(".", ",") if separator == ";" else line for line in lines)])
    (tmp_path / "weighed.csv").write_text(text)
    return read_scales(tmp_path / "weighed.csv", measure)


def test_the_fit_finds_the_law_behind_the_weights(tmp_path):
    fitted = scales(tmp_path, plants())
    weighed = fitted.weigh(PLANT, "")
    assert [weighed["fresh_weight_g"], weighed["dry_weight_g"]] == pytest.approx([106.5, 5.32], rel=0.03)
    assert 0 < fitted.summary()["fresh_weight_g"]["nmse"] < 0.005


def test_the_nmse_is_that_of_leaving_each_plant_out():
    rows, names = plants(noise=0.2), ("height_mm", "diameter_mm")
    others = [np.delete(rows, n, axis=0) for n in range(len(rows))]
    terms = np.array([Fit.of(names, rest[:, :2], rest[:, 2]).terms for rest in others])
    predicted = np.exp(terms[:, 0] + (terms[:, 1:] * np.log(rows[:, :2])).sum(axis=1))
    expected = ((predicted - rows[:, 2]) ** 2).sum() / (rows[:, 2] ** 2).sum()
    assert Fit.of(names, rows[:, :2], rows[:, 2]).nmse == pytest.approx(expected, rel=0.02)


def test_a_sheet_in_centimetres_with_decimal_commas_gives_the_same_weight(tmp_path):
    header = "Harvest week 7\n\nHeight (cm);Diameter (cm);Fresh weight (g);Dry weight (g)"
    typed = scales(tmp_path, (plants() / (10, 10, 1, 1)).round(3), header, ";").weigh(PLANT, "")
    assert typed == scales(tmp_path, plants()).weigh(PLANT, "")


def test_a_sheet_may_name_pictures_in_place_of_sizes(tmp_path):
    sizes = {f"{n}.jpg": [{}, {"height_mm": row[0], "diameter_mm": row[1]}] for n, row in enumerate(plants())}
    rows = [(image, row[2]) for image, row in zip(sizes, plants(), strict=True)]
    weighed = scales(tmp_path, rows, "image,fresh_weight_g", measure=sizes.get).weigh(PLANT, "")
    assert (weighed["fresh_weight_g"], weighed["dry_weight_g"]) == (pytest.approx(106.5, rel=0.03), None)


@pytest.mark.parametrize(
    ("rows", "sizes", "reason"),
    [
        (plants(), {"height_mm": 400, "diameter_mm": 800}, "no weighed plant is near its size"),
        (plants(), {"height_mm": 110}, "no weight without diameter_mm"),
        (np.c_[plants()[:, :2], plants()[::-1, 2:]], PLANT, "does not predict"),
    ],
)
def test_a_weight_that_would_be_a_guess_is_empty(tmp_path, rows, sizes, reason):
    weighed = scales(tmp_path, rows).weigh(sizes, "")
    assert weighed["fresh_weight_g"] is None
    assert reason in weighed["note"]


@pytest.mark.parametrize(
    ("rows", "header", "cause"),
    [
        (plants(5), HEADER, "has 5 plants"),
        (plants(), "height_mm,diameter_mm,dry_weight_g,fresh_weight_g", "line 2: the dry weight is not below"),
        (plants() * (1, 1, 0, 0), HEADER, "line 2: fresh_weight_g is 0"),
        (plants(), "height,diameter,fresh_weight_g,dry_weight_g", "height_mm or height_cm"),
        (plants()[:, :2], HEADER, "holds no weights"),
    ],
)
def test_a_bad_sheet_is_refused_with_the_cause(tmp_path, rows, header, cause):
    with pytest.raises(UsageError, match=cause):
        scales(tmp_path, rows, header)
