"""Whole passes over a drawn row whose geometry is exact."""

from dataclasses import replace
from datetime import datetime, timezone
from itertools import pairwise

import cv2
import numpy as np
import pytest
from pytest import approx

from edge.config import Config
from edge.errors import TrusscanError
from edge.measure.records import PassInfo
from tests.doubles.row import DrawnPlant, Row, project, some_plants

PLANTS = some_plants(4)
XS = [plant.x_m for plant in PLANTS]
END_M = XS[-1] + 0.7


def path(*stops, step=0.05):
    return np.concatenate([np.arange(a, b, np.copysign(step, b - a)) for a, b in pairwise(stops)])


@pytest.fixture(scope="module")
def driven():
    row = Row(PLANTS)
    return row, row.drive(path(0, END_M))


def without(frames, *fields):
    return [replace(frame, **dict.fromkeys(fields)) for frame in frames]


def assert_right(scanned, position_m=0.005, diameter_mm=0.1, xs=XS):
    assert scanned.column("position_m") == approx(xs, abs=position_m)
    assert scanned.column("stem_diameter_mm") == approx([p.diameter_mm for p in PLANTS], abs=diameter_mm)


@pytest.mark.parametrize(
    ("missing", "source"), [((), "depth"), (("depth",), "motion"), (("odometry_m",), "depth"), (("time_s",), "depth")]
)
def test_each_scale_gives_the_true_millimetres(driven, missing, source):
    row, frames = driven
    scanned = row.scan(without(frames, *missing))
    assert_right(scanned, position_m=0.015 if "odometry_m" in missing else 0.003)
    assert scanned.column("scale_source") == [source] * 4
    assert scanned.column("distance_m") == approx([p.z_m for p in PLANTS], abs=0.003)
    assert scanned.column("tip_height_m") == approx([p.up_m for p in PLANTS], abs=0.002)
    assert scanned.column("flowering_height_mm") == approx([p.truss_mm for p in PLANTS], abs=4)
    assert scanned.column("open_flowers") == [3] * 4
    assert scanned.column("note") == [""] * 4
    assert (scanned.summary.gaps, scanned.summary.notes, scanned.summary.heads) == ([], [], 4)


def test_leaf_area_is_the_projected_area():
    row = Row([DrawnPlant(0.6)])
    card_cm2 = 30 * 20 * (0.7 / 0.74) ** 2
    assert row.scan(row.drive(path(0, 1.2))).column("leaf_area_cm2") == approx([card_cm2], rel=0.08)


def test_without_a_scale_the_cells_are_empty_and_say_why(driven):
    row, frames = driven
    scanned = row.scan(without(frames, "depth", "odometry_m"))
    for name in (
        "position_m",
        "distance_m",
        "tip_height_m",
        "stem_diameter_mm",
        "flowering_height_mm",
        "leaf_area_cm2",
    ):
        assert scanned.column(name) == [None] * 4
    assert scanned.column("scale_source") == ["none"] * 4
    assert all("mount.distance_m" in note for note in scanned.column("note"))
    assert all(step.target_xyz_m is None and step.position_m is None for step in scanned.steps)


def test_a_configured_distance_is_the_last_resort_and_less_sure(driven):
    row, frames = driven
    config = Config(mount={"distance_m": 0.7})
    scanned = row.scan(without(frames, "depth", "odometry_m"), config)
    assert scanned.column("scale_source") == ["configured"] * 4
    assert_right(scanned, position_m=0.15, diameter_mm=1)
    sensed = row.scan(frames, config)
    assert sensed.column("scale_source") == ["depth"] * 4
    assert max(scanned.column("confidence")) < min(sensed.column("confidence"))


def test_odometry_gives_millimetres_without_a_focal_length_but_no_distance(driven):
    row, frames = driven
    scanned = row.scan(without(frames, "intrinsics"))
    assert_right(scanned)
    assert scanned.column("distance_m") == [None] * 4


@pytest.mark.parametrize("depth", [True, False])
@pytest.mark.parametrize(
    "xs",
    [
        np.r_[path(0, 1.0), np.full(25, 1.0), path(1.0, END_M)],
        path(0, 2.0, 0.2, END_M, step=0.08),
        path(0, 0.3, -0.6, END_M, step=0.08),
        path(END_M, 0),
        path(0, END_M, step=0.25),
        np.cumsum(np.random.default_rng(1).choice([0.01, 0.03, 0.2], 34)),
    ],
    ids=["stop", "reversal", "backing off first", "leftwards", "2 frames a second", "uneven"],
)
def test_each_plant_is_reported_once_however_the_robot_drives(xs, depth):
    row = Row(PLANTS)
    scanned = row.scan(row.drive(xs, depth=depth, fps=2))
    assert_right(scanned)
    assert len(set(scanned.column("id"))) == 4


def test_a_reversal_without_any_scale_repeats_no_plant():
    row = Row(PLANTS)
    assert row.scan(row.drive(path(0, 2.0, 0.2, END_M, step=0.08), depth=False, odometry=False)).summary.heads == 4


def test_a_record_is_ready_soon_after_its_plant_leaves_the_view(driven):
    row, frames = driven
    late_m = [step.position_m - plant.record.position_m for step in row.scan(frames).steps for plant in step.plants]
    assert len(late_m) == 4
    assert max(late_m) < 0.49 + 0.2  # half the view, and a little


def test_odometry_may_count_down_while_the_picture_moves_right(driven):
    row, frames = driven
    scanned = row.scan([replace(frame, depth=None, odometry_m=50 - frame.odometry_m) for frame in frames])
    assert scanned.column("position_m") == approx([50 - x for x in XS[::-1]], abs=0.005)


@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
@pytest.mark.parametrize("leftwards", [False, True])
def test_a_live_pass_counts_from_its_start_in_its_direction(driven, direction, sign, leftwards):
    row, frames = driven
    frames = frames[::-1] if leftwards else frames
    scanned = row.scan(without(frames, "time_s"), info=PassInfo(start_position_m=30, direction=direction))
    expected = sorted(30 + sign * abs(x - frames[0].odometry_m) for x in XS)
    assert scanned.column("position_m") == approx(expected, abs=0.005)


ODOMETRY_FAULTS = {
    "stale, then caught up": (lambda x: 0.9 if 0.9 < x < 1.5 else x, "stale"),
    "stale and never caught up": (lambda x: x if x < 0.9 else max(0.9, x - 0.6), "stale"),
    "jittering in place": (lambda x: 0.9 + 0.002 * np.sin(99 * x) if 0.9 < x < 1.5 else x, "stale"),
    "missing": (lambda x: None if 0.9 < x < 1.5 else x, "missing"),
    "reset": (lambda x: x if x < 1.2 else x - 1.2, "jumped"),
    "jumped ahead": (lambda x: x if x < 1.2 else x + 100, "jumped"),
    "one wild reading": (lambda x: x + 5 * (1.18 < x < 1.22), ""),
    "slower than the frames": (lambda x: (x + 1e-6) // 0.15 * 0.15, ""),
}


@pytest.mark.parametrize("depth", [True, False])
@pytest.mark.parametrize("fault", ODOMETRY_FAULTS)
def test_faulty_odometry_is_noticed_and_bridged(driven, fault, depth):
    (row, frames), (spoil, word) = driven, ODOMETRY_FAULTS[fault]
    frames = [replace(frame, odometry_m=spoil(frame.odometry_m)) for frame in frames]
    scanned = row.scan(frames if depth else without(frames, "depth"))
    assert_right(scanned, position_m=0.015 if depth else 0.05, diameter_mm=0.3)
    assert word in " ".join(scanned.summary.notes)


@pytest.mark.parametrize("depth", [True, False])
def test_odometry_that_counts_up_through_a_reversal_repeats_no_plant(depth):
    row, xs = Row(PLANTS), path(0, 1.7, 0.4, END_M)
    driven_m = np.r_[0, np.cumsum(np.abs(np.diff(xs)))]
    scanned = row.scan([replace(f, odometry_m=m) for f, m in zip(row.drive(xs, depth=depth), driven_m, strict=True)])
    assert_right(scanned, position_m=0.015 if depth else 0.1, diameter_mm=0.3)
    assert "slipped" in " ".join(scanned.summary.notes)


def test_odometry_that_never_moves_gives_no_scale(driven):
    row, frames = driven
    frames = [replace(frame, odometry_m=0.0) for frame in frames]
    assert_right(row.scan(frames), position_m=0.015)
    assert row.scan(without(frames, "depth")).column("stem_diameter_mm") == [None] * 4


def test_depth_in_an_undeclared_unit_is_not_believed(driven):
    row, frames = driven
    scanned = row.scan([replace(frame, depth=frame.depth * 10) for frame in frames])
    assert_right(scanned)
    assert scanned.column("scale_source") == ["motion"] * 4


def test_depth_and_odometry_that_disagree_give_no_millimetres(driven):
    row, frames = driven
    scanned = row.scan([replace(frame, depth_scale_m=0.0005) for frame in frames])
    assert scanned.column("stem_diameter_mm") == [None] * 4
    assert "depth unit" in scanned.summary.notes[0]


@pytest.mark.parametrize("unit_m", [0.0005, 0.002])
def test_a_wrong_unit_gives_no_millimetres_where_only_one_source_sees_the_plant(driven, unit_m):
    row, frames = driven
    frames = [
        replace(f, depth_scale_m=unit_m, odometry_m=f.odometry_m if n < 16 else None) for n, f in enumerate(frames)
    ]
    scanned = row.scan(frames)
    assert scanned.column("stem_diameter_mm") == [None] * 4
    assert all("disagree" in note for note in scanned.column("note"))


@pytest.mark.parametrize("unit_m", [0.00025, 0.01])
def test_depth_that_no_row_can_have_gives_no_millimetres(driven, unit_m):
    row, frames = driven
    scanned = row.scan([replace(frame, depth_scale_m=unit_m, odometry_m=None) for frame in frames])
    assert scanned.column("stem_diameter_mm") == [None] * 4
    assert all("depth_scale" in note for note in scanned.column("note"))


def test_depth_that_misses_the_stem_gives_way_to_motion_or_to_empty_cells(driven):
    (row, frames), rng = driven, np.random.default_rng(0)
    frames = [replace(frame, depth=frame.depth.copy()) for frame in frames]
    for frame in frames:
        on_stem = frame.bgr[..., 2] > 200
        frame.depth[on_stem] = rng.integers(600, 1200, on_stem.sum())
    assert_right(row.scan(frames))
    blind = row.scan(without(frames, "odometry_m"))
    assert blind.column("stem_diameter_mm") == [None] * 4
    assert all("alignment" in note for note in blind.column("note"))


@pytest.mark.parametrize("per_metre", [100, 1000])
def test_odometry_in_another_unit_is_named(driven, per_metre):
    row, frames = driven
    scanned = row.scan([replace(frame, odometry_m=per_metre * frame.odometry_m) for frame in frames])
    assert "counts in metres" in " ".join(scanned.summary.notes)


@pytest.mark.parametrize("depth", [True, False])
@pytest.mark.parametrize("leftovers", [1, 3])
def test_a_jump_in_the_first_frames_does_not_shift_the_pass(driven, leftovers, depth):
    row, frames = driven
    frames = [replace(f, odometry_m=f.odometry_m + 40 * (n >= leftovers)) for n, f in enumerate(frames)]
    frames = frames if depth else without(frames, "depth")
    live = row.scan(frames, info=PassInfo(start_position_m=0))
    assert_right(live, position_m=0.05)  # only the pictures saw the step of the jump
    assert "jumped" in live.summary.notes[0]
    assert_right(row.scan(frames), xs=[40 + x for x in XS])


SPOILERS = {
    "dark": lambda bgr: bgr // 16,
    "glare": lambda bgr: cv2.add(bgr, (200, 200, 200, 0)),
    "blur": lambda bgr: cv2.blur(bgr, (21, 1)),
}


@pytest.mark.parametrize("reason", SPOILERS)
def test_spoilt_frames_are_listed_and_not_measured(reason):
    row = Row(PLANTS)
    frames = row.drive(path(0, END_M))
    for n in range(14, 28):
        frames[n] = replace(frames[n], bgr=SPOILERS[reason](frames[n].bgr))
        row.spoil(frames[n], lambda heads: [replace(head, stem_width_px=head.stem_width_px + 5) for head in heads])
    scanned = row.scan(frames)
    assert_right(scanned)
    assert [(gap.reason, gap.from_m, gap.to_m) for gap in scanned.summary.gaps] == [(reason, 0.65, 1.4)]


def test_a_plant_seen_only_blurred_is_reported_without_a_diameter(driven):
    row, frames = driven
    scanned = row.scan([replace(frame, bgr=SPOILERS["blur"](frame.bgr)) for frame in frames])
    assert scanned.column("stem_diameter_mm") == [None] * 4
    assert all("blur" in note for note in scanned.column("note"))


def test_dropped_frames_are_a_gap_that_odometry_crosses(driven):
    row, frames = driven
    scanned = row.scan(frames[:16] + frames[32:])
    assert_right(scanned)
    assert [(gap.reason, gap.from_m, gap.to_m) for gap in scanned.summary.gaps] == [("missing", 0.75, 1.6)]


def test_positions_after_a_gap_that_nothing_measured_are_empty():
    row = Row([DrawnPlant(0.6), DrawnPlant(4.6)])
    scanned = row.scan(row.drive(np.r_[path(0, 1.2), path(4, 5.2)], odometry=False, fps=2))
    assert [plant.record.position_m for plant in scanned.plants] == approx([0.6, None], abs=0.015)
    assert scanned.column("stem_diameter_mm") == approx([10, 10], abs=0.1)
    assert "unknown" in scanned.summary.notes[0]
    assert scanned.summary.gaps


@pytest.mark.parametrize("seed", range(12))
def test_a_camera_stall_while_odometry_is_away_misplaces_and_repeats_no_plant(driven, seed):
    (row, frames), rng = driven, np.random.default_rng(seed)
    stall_at = rng.integers(12, 26)
    stall, away_at = range(stall_at, stall_at + rng.integers(3, 18)), stall_at + rng.integers(-6, 6)
    frames = [
        replace(f, depth=None, odometry_m=None if 0 <= n - away_at < 12 else f.odometry_m) for n, f in enumerate(frames)
    ]
    scanned = row.scan([f for n, f in enumerate(frames) if n not in stall], info=PassInfo(start_position_m=0))
    places = [at for at in scanned.column("position_m") if at is not None]
    nearest = [min(XS, key=lambda x: abs(x - at)) for at in places]
    assert places == approx(nearest, abs=0.05)
    assert 1 <= len(places) == len(set(nearest)) <= scanned.summary.heads <= 4


def test_a_head_glimpsed_after_a_stretch_that_nothing_measured_is_left_out_with_a_note(driven):
    row, frames = driven
    scanned = row.scan(without(frames[:18], "depth") + without(frames[44:], "depth", "odometry_m"))
    assert scanned.column("position_m") == approx(XS[:2], abs=0.01)
    assert "only glimpsed" in scanned.summary.notes[-1]


def test_a_live_pass_whose_odometry_begins_late_has_no_positions_without_depth(driven):
    row, frames = driven
    frames, info = without(frames[:10], "odometry_m") + frames[10:], PassInfo(start_position_m=0)
    assert_right(row.scan(frames, info=info), position_m=0.015)
    scanned = row.scan(without(frames, "depth"), info=info)
    assert scanned.column("position_m") == [None] * 4
    assert "already driving" in scanned.summary.notes[0]


@pytest.mark.parametrize("config", [Config(), Config(mount={"distance_m": 0.7})], ids=["no scale", "configured"])
@pytest.mark.parametrize("late", [2, 5])
@pytest.mark.parametrize("leftwards", [False, True])
def test_the_way_before_slightly_late_odometry_is_counted_and_noted(leftwards, late, config):
    row, xs = Row(PLANTS), path(END_M + 0.2, 0) if leftwards else path(-0.2, END_M)
    frames = row.drive(xs, depth=False)
    frames = without(frames[:late], "odometry_m") + frames[late:]
    scanned = row.scan(frames, config, info=PassInfo(start_position_m=10))
    assert scanned.column("position_m") == approx(sorted(10 + abs(x - xs[0]) for x in XS), abs=0.02)
    assert "began late" in scanned.summary.notes[0]


def test_late_odometry_is_made_up_by_the_first_speed_while_only_far_rows_are_in_view():
    row, xs = Row(PLANTS), path(-0.3, END_M)
    frames = row.drive(xs, depth=False)
    for n in range(4):  # registered on something twice as far as the row that follows
        frames[n] = replace(frames[n], bgr=Row([]).frame(n, (xs[n] + xs[3]) / 2).bgr, odometry_m=None)
    frames[3] = replace(frames[3], odometry_m=xs[3])
    scanned = row.scan(frames, info=PassInfo(start_position_m=0.0))
    assert_right(scanned, position_m=0.01, xs=[x + 0.3 for x in XS])


def test_late_odometry_costs_nothing_while_the_robot_stands():
    row = Row(PLANTS)
    frames = row.drive(np.r_[np.zeros(6), path(0, END_M)], depth=False)
    scanned = row.scan(without(frames[:5], "odometry_m") + frames[5:], info=PassInfo(start_position_m=0))
    assert_right(scanned)
    assert scanned.summary.notes == []


def mistimed(frames, off_m):
    return [replace(f, depth=None, odometry_m=f.odometry_m + off_m.get(n, 0)) for n, f in enumerate(frames)]


@pytest.mark.parametrize("seed", range(10))
def test_mistimed_odometry_beside_a_camera_stall_misplaces_and_repeats_no_plant(driven, seed):
    (row, frames), rng = driven, np.random.default_rng(seed)
    frames = mistimed(frames, {n: rng.uniform(-0.07, 0.07) for n in range(1, len(frames)) if rng.random() < 0.25})
    stall_at = rng.integers(4, 22)
    scanned = row.scan(frames[:stall_at] + frames[stall_at + rng.integers(4, 20) :], info=PassInfo(start_position_m=0))
    nearest = [min(PLANTS, key=lambda plant: abs(plant.x_m - at)) for at in scanned.column("position_m")]
    assert scanned.column("position_m") == approx([plant.x_m for plant in nearest], abs=0.05)
    assert scanned.column("distance_m") == approx([plant.z_m for plant in nearest], rel=0.1)
    assert 2 <= len(nearest) == len({plant.x_m for plant in nearest})


@pytest.mark.parametrize("off_m", [-0.03, 0.04])
def test_a_glimpse_that_ends_on_a_mistimed_reading_is_left_out_with_a_note(off_m):
    row = Row([DrawnPlant(0.3), DrawnPlant(0.8), DrawnPlant(1.4)])
    frames = row.drive(path(0, 1.06), depth=False)
    assert row.scan(frames).column("position_m") == approx([0.3, 0.8, 1.4], abs=0.01)
    scanned = row.scan(mistimed(frames, {len(frames) - 1: off_m}))
    assert scanned.column("position_m") == approx([0.3, 0.8], abs=0.01)
    assert "timing" in scanned.summary.notes[-1]


def test_a_few_black_frames_cost_nothing_even_without_odometry(driven):
    row, frames = driven
    frames = [replace(f, bgr=f.bgr * (not 20 <= n < 24), odometry_m=None) for n, f in enumerate(frames)]
    assert_right(row.scan(frames), position_m=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_missed_heads_jumping_tips_and_false_heads_change_nothing(seed):
    rng, row = np.random.default_rng(seed), Row(PLANTS)

    def flawed(heads):
        result = []
        for head in heads:
            luck, cut = rng.random(), rng.integers(5, 20)
            if luck < 0.2:
                lower = {"stem_xy": head.stem_xy[cut:], "stem_width_px": head.stem_width_px[cut:]}
                result.append(replace(head, tip_xy=head.stem_xy[cut], **lower))
            elif luck < 0.7:
                result.append(head)
            if rng.random() < 0.06:
                elsewhere = np.array([rng.uniform(20, 620) - head.tip_xy[0], 0])
                result.append(replace(head, tip_xy=head.tip_xy + elsewhere, stem_xy=head.stem_xy + elsewhere))
        return result

    frames = row.drive(path(0, END_M), depth=False)
    for frame in frames:
        row.spoil(frame, flawed)
    scanned = row.scan(frames)
    assert_right(scanned)
    assert scanned.column("flowering_height_mm") == approx([p.truss_mm for p in PLANTS], abs=4)


@pytest.mark.parametrize("scale", [True, False])
def test_a_head_of_the_second_row_is_left_out(scale):
    row = Row([DrawnPlant(1.3, z_m=1.55), *PLANTS])
    assert row.scan(row.drive(path(0, END_M), depth=scale, odometry=scale)).summary.heads == 4


def test_the_next_row_is_not_taken_for_the_near_one_before_that_begins():
    row = Row([DrawnPlant(-0.3, z_m=1.15), DrawnPlant(0.2, z_m=1.15), *PLANTS])
    assert_right(row.scan(row.drive(path(-0.6, END_M))))
    alone = Row([DrawnPlant(0.2, z_m=1.15)])
    assert alone.scan(alone.drive(path(-0.6, 1))).summary.heads == 1


@pytest.mark.parametrize("config", [Config(), Config(mount={"distance_m": 0.7})], ids=["no scale", "configured"])
def test_without_a_measured_distance_the_next_row_is_known_by_its_slower_move(config):
    row = Row([DrawnPlant(0.25, z_m=1.15), *PLANTS, DrawnPlant(XS[-1] + 0.4, z_m=1.15)])
    assert row.scan(row.drive(path(-0.3, END_M + 0.4), depth=False, odometry=False), config).summary.heads == 4


def test_a_start_without_near_plants_does_not_stretch_a_configured_scale():
    row = Row([DrawnPlant(x) for x in (0.6, 1.1, 1.6)])
    frames = row.drive(path(0, 2), depth=False, odometry=False)
    for frame in frames[:10]:
        row.segment(frame).mask[:] = 0
        frame.bgr[frame.bgr[..., 2] < 200] = Row([]).frame(0, int(frame.name) * 0.05).bgr[frame.bgr[..., 2] < 200]
    places = [step.position_m for step in row.scan(frames, Config(mount={"distance_m": 0.7})).steps]
    assert places[-1] - places[12] == approx(0.05 * (len(places) - 13), rel=0.07)


def test_a_plant_glimpsed_before_a_long_reversal_is_measured_when_it_is_passed():
    row = Row(PLANTS)
    assert_right(row.scan(row.drive(path(0, XS[-1] - 0.4, -1.5, END_M, step=0.1), depth=False)))


def test_flowers_of_the_row_behind_do_not_count():
    row = Row([DrawnPlant(0.6, truss_mm=180)])
    frames = row.drive(path(0, 1.2))
    for frame in frames:
        behind = project(np.array([[0.6 - frame.odometry_m, -0.1, 1.2]]))

        def with_stray(head, behind=behind):
            flowers, trusses = np.vstack([behind, head.flowers_xy]), np.vstack([head.stem_xy[12], head.trusses_xy])
            return replace(head, flowers_xy=flowers, trusses_xy=trusses)

        row.spoil(frame, lambda heads, change=with_stray: [change(head) for head in heads])
    scanned = row.scan(frames)
    assert (scanned.column("flowering_height_mm"), scanned.column("open_flowers")) == (approx([180], abs=4), [3])


def test_the_flowering_height_is_drawn_to_the_joint_that_the_stem_shows():
    row = Row([DrawnPlant(0.6, truss_mm=110, hidden_mm=(112, 128))])
    assert row.scan(row.drive(path(0, 1.2))).column("flowering_height_mm") == approx([120], abs=3)


def test_a_robot_that_never_moves_still_reports_the_plant_in_view():
    row = Row([DrawnPlant(0.1)])
    assert row.scan(row.drive([0] * 8)).column("stem_diameter_mm") == approx([10], abs=0.1)
    assert row.scan(row.drive([0] * 8, depth=False)).column("scale_source") == ["none"]


def test_two_heads_close_together_stay_two():
    row = Row([DrawnPlant(0.6, diameter_mm=8), DrawnPlant(0.7, diameter_mm=12)])
    assert row.scan(row.drive(path(0, 1.4))).column("stem_diameter_mm") == approx([8, 12], abs=0.1)


@pytest.mark.parametrize("depth", [True, False])
def test_lengths_follow_a_stem_that_leans_towards_the_camera(depth):
    row = Row([DrawnPlant(0.6, truss_mm=180, lean=(0.3, -0.5))])
    scanned = row.scan(row.drive(path(0, 1.3), depth=depth))
    assert scanned.column("flowering_height_mm") == approx([180], abs=4)
    assert scanned.column("stem_diameter_mm") == approx([10], abs=0.1)


def test_a_stem_seen_only_near_the_edge_is_not_too_wide():
    row = Row([DrawnPlant(0.46)])
    assert row.scan(row.drive(path(0, 0.1, step=0.03))).column("stem_diameter_mm") == approx([10], abs=0.1)


def test_the_diameter_steps_past_a_clip_and_gives_up_on_a_hidden_stem():
    row = Row([DrawnPlant(0.6, hidden_mm=(0, 180)), DrawnPlant(1.1, hidden_mm=(0, 300), truss_mm=None)])
    scanned = row.scan(row.drive(path(0, 1.7)))
    assert scanned.column("stem_diameter_mm") == approx([10, None], abs=0.1)
    assert "where the stem is clear" in scanned.column("note")[0]
    assert scanned.column("note")[1] == "no open flower seen; stem hidden 150 mm below the tip"
    assert scanned.column("flowering_height_mm")[1] is scanned.column("open_flowers")[1] is None
    lower = row.scan(row.drive(path(0, 1.7)), Config(measure={"diameter_below_tip_mm": 320}))
    assert lower.column("stem_diameter_mm") == approx([10, 10], abs=0.1)


def test_a_stem_that_leaves_the_top_of_the_picture_is_not_measured_from_there():
    row = Row([DrawnPlant(0.6, up_m=0.272)])
    scanned = row.scan(row.drive(path(0, 1.2)))
    assert scanned.plants == []
    assert "above the picture" in scanned.summary.notes[0]


def test_noisy_widths_lower_the_confidence():
    rng, row = np.random.default_rng(0), Row([DrawnPlant(0.6)])
    frames = row.drive(path(0, 1.2))
    steady = row.scan(frames).column("confidence")[0]
    for frame in frames:
        row.spoil(frame, lambda heads: [replace(h, stem_width_px=h.stem_width_px + rng.normal(0, 1.5)) for h in heads])
    assert row.scan(frames).column("confidence")[0] < steady - 0.1


def test_a_tilted_and_rolled_camera_gives_the_same_row():
    up, clockwise = np.radians([12, 5])  # looking up turns z towards -y; clockwise turns x towards +y
    turn = cv2.Rodrigues(np.array([up, 0, 0]))[0] @ cv2.Rodrigues(np.array([0, 0, clockwise]))[0]
    assert turn[1, 2] < 0 < turn[1, 0]
    row = Row(PLANTS, turn)
    config = Config(mount={"tilt_deg": 12, "roll_deg": 5, "height_m": 3})
    for depth in (True, False):
        scanned = row.scan(row.drive(path(0, END_M), depth=depth), config)
        assert_right(scanned)
        assert scanned.column("tip_height_m") == approx([3 + p.up_m for p in PLANTS], abs=0.003)


@pytest.mark.parametrize("missing", [(), ("depth",)])
def test_the_target_is_the_nearest_tip_in_the_camera_s_metres(driven, missing):
    row, frames = driven
    step, x_m = row.scan(without(frames, *missing)).steps[22], frames[22].odometry_m
    nearest = min(PLANTS, key=lambda p: np.hypot(p.x_m - x_m, p.z_m))
    assert step.target_xyz_m == approx((nearest.x_m - x_m, -nearest.up_m, nearest.z_m), abs=0.005)


def test_records_carry_their_time_and_say_when_the_clock_was_not_set(driven):
    row, frames = driven
    scanned = row.scan(frames, info=PassInfo(time=datetime(2027, 1, 2, 9, tzinfo=timezone.utc)))
    assert scanned.column("iso_week") == ["2026-W53"] * 4
    assert scanned.column("time")[-1] > scanned.column("time")[0]
    unset = row.scan(frames, info=PassInfo(time=datetime.fromtimestamp(60, timezone.utc)))
    assert all("clock" in note for note in unset.column("note"))


def test_an_empty_pass_has_a_summary_and_a_frame_of_another_size_is_refused(driven):
    row, frames = driven
    assert row.scan([]).summary.heads == 0
    with pytest.raises(TrusscanError, match="000001"):
        row.scan([frames[0], replace(frames[1], bgr=frames[1].bgr[:100])])


@pytest.mark.parametrize(("sure_every", "plants"), [(4, 4), (None, 0)])
def test_faint_heads_count_only_where_some_frame_is_sure(sure_every, plants):
    row = Row(PLANTS)
    frames = row.drive(path(0, END_M))
    for n, frame in enumerate(frames):
        if not sure_every or n % sure_every:
            row.make_faint(frame)
    assert len(row.scan(frames).column("position_m")) == plants
