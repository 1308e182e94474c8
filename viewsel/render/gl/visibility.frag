// Samples occlusion, shadows and glossy reflection at half resolution. The samples differ within each block of
// 3 x 3 pixels, which denoise.frag averages.
uniform samplerCube shadow_map_0, shadow_map_1, shadow_map_2, probe;
uniform mat3 to_screen;  // the inverse of `to_ray`
uniform vec3 probe_position, room_bounds[2];
uniform vec2 focal_length;  // in image widths and heights
layout(location = 0) out vec4 visibility;  // of the three key lights, and of indirect light
layout(location = 1) out vec4 reflection;  // albedo and emission
layout(location = 2) out float sample_depth;

const int OCCLUSION_SAMPLES = 10, REFLECTION_STEPS = 7;
const float OCCLUSION_RADIUS_M = 0.6;
const mat2 GOLDEN_ROTATION = mat2(-0.7374, 0.6755, -0.6755, -0.7374);

float sample_occlusion(vec2 position, vec3 point, vec3 normal, float depth, vec2 direction, float jitter) {
    vec2 radius = focal_length * min(OCCLUSION_RADIUS_M / depth, 0.4);
    float occlusion = 0;
    for (int index = 0; index < OCCLUSION_SAMPLES; index++) {
        float fraction = (index + jitter) / OCCLUSION_SAMPLES;
        direction = GOLDEN_ROTATION * direction;
        vec2 neighbour = clamp(position + direction * radius * (0.015 + fraction * fraction), 0, 0.999);
        vec3 offset = read_point(snap_to_sample(neighbour)) - point;
        float distance_squared = dot(offset, offset) + 1e-5;
        float reach = OCCLUSION_RADIUS_M * (0.2 + 1.2 * fraction);
        occlusion += max(dot(offset, normal) * inversesqrt(distance_squared) - 0.08, 0)
            * clamp(1.5 - distance_squared / (reach * reach), 0, 1);
    }
    float unoccluded = max(1 - 1.5 * occlusion / OCCLUSION_SAMPLES, 0);
    return unoccluded * unoccluded;
}

// Average two shadow tests at opposite offsets along the surface. Larger lights get larger offsets.
float sample_shadow(samplerCube shadow_map, int light, vec3 point, vec3 normal, vec3 tangent) {
    vec3 ray = point - light_position[light];
    float distance = length(ray), lit = 0;
    ray += normal * (0.01 + 0.022 * distance);
    for (int side = -1; side < 2; side += 2) {
        vec3 offset = ray + side * tangent * distance * (0.025 + 0.07 * light_radius[light]);
        float depth = max(max(abs(offset.x), abs(offset.y)), abs(offset.z));
        lit += 0.5 * step(0.99 * depth, textureLod(shadow_map, offset, 0).r);
    }
    return lit;
}

// March through the depth buffer. A ray that hits nothing uses the probe, projected onto the room's bounds.
vec4 sample_reflection(vec3 point, vec3 direction, float jitter) {
    vec3 start = to_screen * point, slope = to_screen * direction;
    vec2 hit = vec2(-1);
    float distance = 0.04 * (1 + 0.8 * jitter);
    for (int index = 0; index < REFLECTION_STEPS; index++, distance *= 1.8) {
        vec3 projected = start + slope * distance;
        vec2 position = projected.xy / max(projected.z, 1e-3);
        float penetration = projected.z - read_depth(position);
        bool is_hit = penetration > 0.01 * projected.z && penetration < 0.05 + 0.6 * distance;
        hit = hit.x < 0 && is_hit && position == clamp(position, 0, 1) ? position : hit;
    }
    vec3 exits = (mix(room_bounds[0], room_bounds[1], step(0, direction)) - point) / direction;
    vec3 target = point + direction * clamp(min(min(exits.x, exits.y), exits.z), 0.1, 100);
    return hit.x < 0 ? textureLod(probe, target - probe_position, 0) : read_albedo(hit);
}

void main() {
    // The nearer of two samples is outside any narrow gap, whose darkness would spread to its surroundings.
    vec2 position = snap_to_sample(screen), other_position = position - 1.0 / textureSize(depth_map, 0);
    position = read_depth(other_position) < read_depth(position) ? other_position : position;
    vec4 normal_and_gloss = read_normal(position);
    float depth = read_depth(position);
    vec3 point = to_ray * vec3(position, 1) * depth, normal = normalize(normal_and_gloss.xyz + 1e-6);
    vec2 cell = mod(floor(gl_FragCoord.xy), 3);
    float jitter = (cell.x + 3 * cell.y + 0.5) / 9, angle = 21.6 * jitter;
    vec2 direction = vec2(cos(angle), sin(angle));
    vec3 side = normalize(cross(normal, vec3(0.31, 0.53, 0.79)) + 1e-6);
    vec3 tangent = sqrt(jitter) * (direction.x * side + direction.y * cross(normal, side));
    visibility = vec4(
        sample_shadow(shadow_map_0, 0, point, normal, tangent),
        sample_shadow(shadow_map_1, 1, point, normal, tangent),
        sample_shadow(shadow_map_2, 2, point, normal, tangent),
        sample_occlusion(position, point, normal, depth, direction, jitter)
    );
    vec3 microfacet = normalize(normal + tangent * 0.13 * (1.05 - abs(normal_and_gloss.w)));
    reflection = sample_reflection(point, reflect(normalize(point), microfacet) + 1e-6, fract(4 * jitter));
    sample_depth = depth;
}
