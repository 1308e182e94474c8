// Computes linear radiance from the G-buffer, the key lights and the irradiance volume.
uniform sampler2D visibility_map, reflection_map, sample_depth_map, mirror_map;
uniform sampler3D mean_irradiance, irradiance_gradient;
uniform vec3 light_colour[3], light_axis[3], light_profile[3], volume_bounds[2];
uniform float cell_m;
out vec4 radiance;

// Interpolate the four nearest half-resolution samples, preferring those on the same surface.
void upsample_visibility(vec3 point, vec3 normal, out vec4 visibility, out vec4 reflection) {
    vec2 size = textureSize(sample_depth_map, 0), corner = floor(screen * size - 0.5);
    float total_weight = 0;
    visibility = reflection = vec4(0);
    for (int index = 0; index < 4; index++) {
        vec2 position = (corner + vec2(index & 1, index >> 1) + 0.5) / size;
        vec2 bilinear = 1.01 - abs(position - screen) * size;
        float depth = textureLod(sample_depth_map, position, 0).r;
        float weight = bilinear.x * bilinear.y * compute_sample_weight(point, normal, position, depth);
        visibility += weight * textureLod(visibility_map, position, 0);
        reflection += weight * textureLod(reflection_map, position, 0);
        total_weight += weight;
    }
    visibility /= total_weight;
    reflection /= total_weight;
}

// Return the occlusion of gaps and steps that are too small for visibility.frag, such as those around drawers.
// Depth buffer values are linear across a plane, so their mean around a pixel differs only at a crease.
float compute_crease_occlusion() {
    vec2 radius = 2.0 / textureSize(depth_map, 0);
    float depth = read_depth(screen), mean = 0;
    for (int index = 0; index < 4; index++)
        mean += 0.25 * textureLod(depth_map, screen + radius * (2 * vec2(index & 1, index >> 1) - 1), 0).r;
    float recess_m = depth - near_m / max(1 - mean, 2e-5);
    return 0.35 * clamp(recess_m / (0.003 + 0.002 * depth) - 0.05, 0, 1) * clamp(2 - recess_m / 0.02, 0, 1);
}

void main() {
    // Linear filtering averages the samples of a pixel, which anti-aliases the albedo and the normal.
    vec4 albedo = read_albedo(screen), normal_and_gloss = read_normal(screen), visibility, reflection;
    vec2 position = snap_to_sample(screen);
    vec3 point = read_point(position), sample_normal = read_normal(position).xyz;
    vec3 to_eye = normalize(-point), normal = normalize(normal_and_gloss.xyz + 1e-6);
    float gloss = abs(normal_and_gloss.w), metalness = clamp(-3 * normal_and_gloss.w, 0, 1);
    upsample_visibility(point, sample_normal, visibility, reflection);

    // The offset keeps the lookup out of the cells that the surface itself fills.
    vec3 offset = cell_m * (0.9 * sample_normal + 0.4 * to_eye);
    vec3 cell = ((point + offset - volume_bounds[0]) / (volume_bounds[1] - volume_bounds[0])).zyx;
    vec3 ambient = textureLod(mean_irradiance, cell, 0).rgb, gradient = textureLod(irradiance_gradient, cell, 0).xyz;
    vec3 diffuse = ambient * max(0.8 + dot(gradient, normal), 0.2) * visibility.w, specular = vec3(0);
    for (int light = 0; light < 3; light++) {
        vec3 to_light = light_position[light] - point;
        float distance_squared = dot(to_light, to_light), radius = light_radius[light];
        to_light *= inversesqrt(distance_squared);
        float cosine = -dot(to_light, light_axis[light]);
        float emitted = dot(light_profile[light], vec3(1, max(cosine, 0), smoothstep(0.6, 0.8, abs(cosine))));
        vec3 irradiance = light_colour[light] * emitted * visibility[light] * (0.35 + 0.65 * visibility.w)
            * max(0.92 * dot(normal, to_light) + 0.08, 0) / (distance_squared + 2 * radius * radius);
        // A rational approximation of a Blinn-Phong lobe, which is wider for a light that looks larger.
        float exponent = 1 / (exp2(-3 - 7 * gloss) + 0.04 * radius * radius / distance_squared);
        float lobe = 1 / (1 + 0.5 * exponent * (1 - dot(normal, normalize(to_light + to_eye))));
        diffuse += irradiance;
        specular += irradiance * (exponent + 8) / 7 * lobe * lobe * lobe;
    }
    float grazing = 1 - abs(dot(normal, to_eye));
    float fresnel = min(1.6 * gloss, 1) * (0.035 + 0.5 * gloss * grazing * grazing * grazing);
    specular += reflection.rgb * ((0.8 + 0.9 * metalness) * ambient * visibility.w + 4 * reflection.a);
    vec3 colour = albedo.rgb * (diffuse * (1 - 0.75 * metalness) * max(1 - albedo.a, 0.3) + 2.5 * albedo.a)
        + specular * mix(vec3(fresnel), 0.7 * albedo.rgb, metalness);
    colour *= 1 - compute_crease_occlusion();
    vec4 mirrored = textureLod(mirror_map, screen, 0);
    float mirror_coverage = mirrored.a * clamp(-12 * normal_and_gloss.w - 10.8, 0, 1);
    radiance = vec4(min(mix(colour, mirrored.rgb * albedo.rgb, mirror_coverage), 100), 1);
}
