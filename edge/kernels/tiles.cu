// From the frame's bytes to the engines' inputs, and from their output to the maps. Twin: cpu_runner.py.

struct Tile { int x, y, width, height, left, top, right, bottom; };

HELPER float as_float(int byte) { return (byte - 128) * (1.0f / 128); }
HELPER u8 as_byte(float value) { return (u8)(fminf(fmaxf(rintf(value * 128), -128.0f), 127.0f) + 128); }

// The canvas is never stored: it repeats the picture's last row and column.
HELPER const u8* canvas_at(const u8* bgr, int width, int height, int x, int y) {
    return bgr + 3 * (min(y, height - 1) * width + min(x, width - 1));
}

KERNEL shrink_canvas(const u8* __restrict__ bgr, int width, int height, float* __restrict__ image, int columns, int rows) {
    FOR_EACH(i, rows * columns) {
        int x = i % columns * 2, y = i / columns * 2;
        const u8 *a = canvas_at(bgr, width, height, x, y), *b = canvas_at(bgr, width, height, x + 1, y);
        const u8 *c = canvas_at(bgr, width, height, x, y + 1), *d = canvas_at(bgr, width, height, x + 1, y + 1);
        for (int k = 0; k < 3; k++) image[k * rows * columns + i] = as_float((a[k] + b[k] + c[k] + d[k] + 2) >> 2);
    }
}

// Both inputs of the detail engine in one launch: the tiles, and each one's crop of the context.
KERNEL gather_tiles(const u8* __restrict__ bgr, int width, int height,
                    const float* __restrict__ context, int channels, int columns, int rows,
                    const Tile* __restrict__ tiles, int count, float* __restrict__ pixels, float* __restrict__ crops) {
    const int area = TILE_PX * TILE_PX, side = TILE_PX / CONTEXT_STRIDE;
    FOR_EACH(i, count * area) {
        int n = i / area, at = i % area;
        const u8* pixel = canvas_at(bgr, width, height, tiles[n].x + at % TILE_PX, tiles[n].y + at / TILE_PX);
        for (int k = 0; k < 3; k++) pixels[(3 * n + k) * area + at] = as_float(pixel[k]);
    }
    FOR_EACH(i, count * channels * side * side) {
        int plane = i / (side * side), n = plane / channels;
        int x = tiles[n].x / CONTEXT_STRIDE + i % side, y = tiles[n].y / CONTEXT_STRIDE + i / side % side;
        crops[i] = context[(plane % channels * rows + y) * columns + x];
    }
}

// Each tile's core, as bytes: four depths a cell, and its organs.
KERNEL scatter_maps(const float* __restrict__ maps, const Tile* __restrict__ tiles, int count,
                    int width, int height, u8* __restrict__ depth, u8* __restrict__ organs) {
    const int side = TILE_PX / MAP_STRIDE, area = side * side;
    FOR_EACH(i, count * area) {
        Tile tile = tiles[i / area];
        int x = tile.x + i % side * MAP_STRIDE, y = tile.y + i / side % side * MAP_STRIDE;
        if (x < tile.left || x >= min(tile.right, width) || y < tile.top || y >= min(tile.bottom, height)) continue;
        const float* cell = maps + i / area * (DEPTH_CHANNELS + ORGAN_CHANNELS) * area + i % area;
        for (int k = 0; k < DEPTH_CHANNELS; k++) {
            int column = x / 2 + (k & 1), row = y / 2 + (k >> 1);
            if (2 * column < width && 2 * row < height) depth[row * steps(width, 2) + column] = as_byte(cell[k * area]);
        }
        u8* target = organs + (y / MAP_STRIDE * steps(width, MAP_STRIDE) + x / MAP_STRIDE) * ORGAN_CHANNELS;
        for (int k = 0; k < ORGAN_CHANNELS; k++) target[k] = as_byte(cell[(DEPTH_CHANNELS + k) * area]);
    }
}
