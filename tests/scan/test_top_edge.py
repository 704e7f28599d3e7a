"""A camera that hangs too low: the stems leave the top of its picture."""

from dataclasses import replace

import numpy as np

from tests.doubles.row import DrawnPlant, Row


def cut_at_the_top(head):
    seen = head.stem_xy[:, 1] >= 0
    stem = head.stem_xy[seen] - (0, head.stem_xy[seen][0, 1])
    return replace(head, tip_xy=stem[0], stem_xy=stem, stem_width_px=head.stem_width_px[seen])


def test_such_a_plant_is_no_record_and_no_target_but_the_summary_says_to_raise_the_camera():
    row = Row([DrawnPlant(0.6, up_m=0.35, truss_mm=None)])
    frames = row.drive(np.arange(0, 1.3, 0.05))
    for frame in frames:
        found = row.segment(frame)
        faint = tuple(map(cut_at_the_top, found.heads))
        assert not any(head.sure for head in faint)
        row._found[frame.name] = replace(found, heads=[], faint_heads=faint)
    scanned = row.scan(frames)
    assert scanned.plants == []
    assert scanned.summary.notes == ["Stems left out (1): their tips may be above the picture; raise the camera."]
    assert [step.target_xyz_m for step in scanned.steps] == [None] * len(frames)
