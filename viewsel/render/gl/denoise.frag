// Averages the output of visibility.frag over the 3 x 3 pixels that lie on the same surface.
uniform sampler2D noisy_visibility_map, noisy_reflection_map, sample_depth_map;
layout(location = 0) out vec4 visibility;
layout(location = 1) out vec4 reflection;

void main() {
    vec2 pixel = 1.0 / textureSize(sample_depth_map, 0);
    vec3 point = to_ray * vec3(screen, 1) * textureLod(sample_depth_map, screen, 0).r, normal = read_normal(screen).xyz;
    float total_weight = 0;
    visibility = reflection = vec4(0);
    for (int index = 0; index < 9; index++) {
        vec2 offset = pixel * vec2(index % 3 - 1, index / 3 - 1);
        float depth = textureLod(sample_depth_map, screen + offset, 0).r;
        float weight = compute_sample_weight(point, normal, screen + offset, depth);
        visibility += weight * textureLod(noisy_visibility_map, screen + offset, 0);
        reflection += weight * textureLod(noisy_reflection_map, screen + offset, 0);
        total_weight += weight;
    }
    visibility /= total_weight;
    reflection /= total_weight;
}
