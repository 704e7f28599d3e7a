#version 330
in vec3 position; in vec3 normal; in vec3 texel; in vec3 colour; in float organ;
uniform vec3 at; uniform float yaw; uniform vec3 eye; uniform mat3 axes; uniform vec2 zoom;
out vec3 world; out vec3 local; out vec3 smooth_normal; out vec2 uv; out vec3 albedo; out float depth;
flat out float layer; flat out float kind;

void main() {
    mat3 turn = mat3(cos(yaw), sin(yaw), 0, -sin(yaw), cos(yaw), 0, 0, 0, 1);
    local = position;
    world = turn * position + at;
    smooth_normal = turn * normal;
    uv = texel.xy; layer = texel.z; albedo = colour; kind = organ;
    vec3 seen = (world - eye) * axes;
    depth = seen.z;
    gl_Position = vec4(zoom * seen.xy, 1.01 * seen.z - 0.1, seen.z);
}
