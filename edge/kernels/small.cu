// A small model's input from a picture's bytes, and its maps as bytes. Twins: to_floats and to_bytes in cpu_runner.py.

KERNEL to_planes(const u8* __restrict__ bgr, int area, float* __restrict__ image) {
    FOR_EACH(i, area) for (int k = 0; k < 3; k++) image[k * area + i] = as_float(bgr[3 * i + k]);
}

KERNEL from_planes(const float* __restrict__ maps, int area, int channels, u8* __restrict__ cells) {
    FOR_EACH(i, area) for (int k = 0; k < channels; k++) cells[channels * i + k] = as_byte(maps[k * area + i]);
}
