#version 330
// Declarations that precede each lighting shader. Points are in world axes, relative to the camera.
uniform sampler2D albedo_map, normal_map, depth_map;
uniform mat3 to_ray;  // from (screen, 1) to the point at depth 1
uniform float near_m;
uniform vec3 light_position[3];
uniform float light_radius[3];
in vec2 screen;

float read_depth(vec2 position) {
    return near_m / max(1 - textureLod(depth_map, position, 0).r, 2e-5);
}

// Return the centre of the G-buffer sample at `position`.
vec2 snap_to_sample(vec2 position) {
    vec2 size = textureSize(depth_map, 0);
    return (floor(position * size + 0.25) + 0.5) / size;
}

vec3 read_point(vec2 position) {
    return to_ray * vec3(position, 1) * read_depth(position);
}

// Return the normal, and the gloss, which is negative for metal.
vec4 read_normal(vec2 position) {
    return 2 * textureLod(normal_map, position, 0) - 1;
}

// Return the linear albedo and the emission.
vec4 read_albedo(vec2 position) {
    vec4 encoded = textureLod(albedo_map, position, 0);
    return encoded * encoded * vec4(0.8 + 0.2 * encoded.rgb, 8) + vec4(0.004, 0.004, 0.004, 0);
}

// Return the weight of a half-resolution sample at `position` and `depth` for the surface at `point`.
float compute_sample_weight(vec3 point, vec3 normal, vec2 position, float depth) {
    float distance = dot(to_ray * vec3(position, 1) * depth - point, normal) / (0.004 + 0.004 * depth);
    return 1 / (1 + distance * distance * distance * distance) + 1e-6;
}
