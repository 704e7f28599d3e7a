"""The real D435 recording of ../shared/data/rgbd, through the SDK's playback: python checks/real_bag.py ../shared"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyrealsense2 as rs

from edge.sources.realsense import Rig
from edge.sources.realsense_playback import play

bag = Path(sys.argv[1]) / "data/rgbd/bag/single_depth_color_640x480.bag"
plays = [list(play(bag)) for _ in range(10)]
assert all(len(frames) == 1 and frames[0].depth is not None for frames in plays), "a frame was lost"
frame = plays[0][0]
assert (round(frame.intrinsics.fx, 3), frame.depth_scale_m) == (613.204, 0.001), "not the colour lens, or a wrong unit"

pipeline, wanted = rs.pipeline(), rs.config()
wanted.enable_device_from_file(str(bag))
pipeline.start(wanted)
both = pipeline.wait_for_frames()
colour, depth = both.get_color_frame(), both.get_depth_frame()
theirs = np.asanyarray(rs.align(rs.stream.color).process(both).get_depth_frame().get_data()).astype(float)
ours = Rig(*(part.profile.as_video_stream_profile() for part in (colour, depth))).frame(colour, depth, 0).depth
assert np.array_equal(frame.bgr[..., ::-1], colour.get_data()), "the stream is RGB, and frames are BGR"
pipeline.stop()
seen = (ours > 0) & (theirs > 0)
median, p99 = 100 * np.percentile(np.abs(ours[seen] / theirs[seen] - 1), [50, 99])
print(f"Against the SDK's align: {median:.2f} % median and {p99:.2f} % p99 difference", end="; ")
print(f"depth covers {(ours > 0).mean():.1%} of the picture against {(theirs > 0).mean():.1%}")
assert median < 1 and p99 < 5 and seen.sum() > 0.95 * (theirs > 0).sum()

with tempfile.TemporaryDirectory() as out:
    subprocess.run([sys.executable, "-m", "edge", "scan", bag, "--out", out], check=True)
