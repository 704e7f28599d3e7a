// The mosaic's ring of columns. Twin: cpu_canvas.py.

HELPER u8 mixed(int fresh, int old, float share) { return (u8)rintf(share * fresh + (1 - share) * old); }

// Lays the frame's pixels within left..right and top..bottom. `x` is already within the ring.
KERNEL lay_frame(const u8* __restrict__ bgr, const u8* __restrict__ depth, const u32* __restrict__ bits,
                 int width, int height, int left, int top, int right, int bottom,
                 const int* __restrict__ seam_x, int rightwards, int feather_px, float gain, int x, int y,
                 u8* __restrict__ ring_bgr, u8* __restrict__ ring_depth, u8* __restrict__ ring_mask, int ring_width) {
    FOR_EACH(i, (right - left) * (bottom - top)) {
        int column = left + i % (right - left), row = top + i / (right - left);
        int past_seam = rightwards ? column - seam_x[row] : seam_x[row] - 1 - column;
        if (past_seam < 0) continue;
        int at = (y + row) * ring_width + (x + column) % ring_width;
        bool fading = past_seam < feather_px;
        float share = (past_seam + 1.0f) / (feather_px + 1);
        for (int k = 0; k < 3; k++) {
            int colour = (int)fminf(rintf(gain * bgr[3 * (row * width + column) + k]), 255.0f);
            ring_bgr[3 * at + k] = fading ? mixed(colour, ring_bgr[3 * at + k], share) : colour;
        }
        int far = enlarged(depth, width, height, column, row);
        ring_depth[at] = fading ? mixed(far, ring_depth[at], share) : far;
        ring_mask[at] = bits[row * words_in(width) + column / 32] >> column % 32 & 1 ? 255 : 0;
    }
}

// Copies a stretch of one panel out of its ring, or into it. Widths and places are in bytes.
KERNEL move_columns(u8* ring, int ring_width, int start, u8* stretch, int width, int height, int into_ring) {
    FOR_EACH(i, width * height) {
        u8* place = ring + i / width * ring_width + (start + i % width) % ring_width;
        if (into_ring) *place = stretch[i];
        else stretch[i] = *place;
    }
}
