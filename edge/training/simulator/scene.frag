#version 330
in vec3 world; in vec3 local; in vec3 smooth_normal; in vec2 uv; in vec3 albedo; in float depth;
flat in float layer; flat in float kind;
uniform sampler2DArray blades; uniform sampler2D canopy; uniform sampler2D grain; uniform vec4 canopy_box;
uniform vec3 eye; uniform vec3 tint; uniform float number; uniform vec3 sun; uniform vec3 gain;
uniform float sunshine; uniform float shade; uniform float aisle; uniform float sheen; uniform float haze; uniform bool plain;
layout(location = 0) out vec4 picture;
layout(location = 1) out vec4 truth;

// The share of the sky that the leaves above leave open, from a map of the canopy's height.
float open_sky() {
    float open = 0.0;
    for (int i = 0; i < 6; i++) {
        float reach = 0.02 + 0.035 * float(i);
        vec2 spot = world.xy + reach * vec2(cos(2.4 * float(i)), sin(2.4 * float(i)));
        float above = textureLod(canopy, (spot - canopy_box.xy) / canopy_box.zw, 0.0).r - world.z;
        open += 1.0 - smoothstep(0.0, 0.2 + reach, above - 0.3 * reach);
    }
    return open / 6.0;
}

void main() {
    vec4 blade = layer < 0.0 ? vec4(0.5, 0.5, 0.5, 1.0) : texture(blades, vec3(uv, layer));
    vec3 facet = cross(dFdx(world), dFdy(world));
    if (blade.a < 0.5) discard;
    vec3 colour = albedo * blade.rgb * 2.0 * tint;
    vec3 n = normalize(dot(smooth_normal, smooth_normal) > 0.01 ? smooth_normal : facet);
    truth = vec4(depth, number, kind, 1.0);
    if (plain) {
        picture = vec4(colour * gain * (0.55 + 0.65 * abs(dot(n, sun))) * clamp(1.0 + 0.35 * world.z, 0.45, 1.15), 1.0);
        return;
    }
    bool leaf = layer >= 0.0;
    vec3 view = normalize(eye - world);
    vec3 speckle = texture(grain, leaf ? uv * 0.4 + layer * 0.37 : (local.xz + local.yy) * vec2(5.0, 2.0)).rgb - 0.5;
    n = normalize(faceforward(n, -view, n) + speckle * (leaf ? 0.45 : 0.25));
    float open = mix(1.0, open_sky(), shade) * mix(1.0, clamp(1.15 + 0.9 * local.z, 0.25, 1.0), kind == 6.0 ? 0.0 : shade);
    vec3 through = leaf ? vec3(0.5, 0.52, 0.1) : vec3(0.1);  // a leaf lit from behind glows yellow-green
    vec3 light = (0.05 + open) * (0.62 + 0.6 * n.z + through * max(-n.z, 0.0) + 0.25 * dot(n, sun));
    light += aisle * max(dot(n, normalize(vec3(0.0, -1.0, 0.5))), 0.0) * (0.25 + 0.75 * open) / (0.6 + depth * depth);
    float fleck = smoothstep(0.6, 0.63, texture(grain, (world.xz + world.yy * sun.xz) * 0.07).g);
    light += sunshine * fleck * abs(dot(n, sun));
    vec3 gloss = vec3(0.75, 0.95, 1.0) * sheen * open * smoothstep(-0.2, 0.9, reflect(-view, n).z) * (0.4 + pow(1.0 - abs(dot(n, view)), 2.0));
    vec3 radiance = pow(colour, vec3(2.2)) * light + gloss * (leaf ? 1.0 : 0.5);
    radiance += haze * (1.0 - exp(-0.25 * depth)) * open * vec3(0.8, 1.0, 0.8);
    picture = vec4(pow(radiance, vec3(1.0 / 1.9)) * gain, 1.0);
}
