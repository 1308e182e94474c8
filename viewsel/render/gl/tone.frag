#version 330
// Converts radiance to sRGB as a camera does: glare around bright areas, vignetting, and a clipping tone curve.
uniform sampler2D radiance_map;
uniform float gain, glare_level;  // the mipmap level of the glare
in vec2 screen;
out vec4 pixel;

vec3 read_compressed(vec2 offset_px) {
    vec3 colour = textureLod(radiance_map, screen + offset_px / textureSize(radiance_map, 0), 0).rgb;
    colour *= gain * (1.08 - 0.6 * dot(screen - 0.5, screen - 0.5));
    return colour * inversesqrt(1 + 0.55 * colour * colour);
}

void main() {
    vec3 glare = vec3(0);
    vec2 gradient = vec2(0), glare_radius = 0.7 * exp2(glare_level) / textureSize(radiance_map, 0);
    for (int index = 0; index < 4; index++) {
        vec2 corner = 2 * vec2(index & 1, index >> 1) - 1;
        glare += textureLod(radiance_map, screen + glare_radius * corner, glare_level).rgb;
        gradient += corner * sqrt(read_compressed(0.5 * corner).g);
    }
    // Light is computed once per pixel, so averaging along edges removes its aliasing.
    vec2 along_edge = vec2(-gradient.y, gradient.x) / (length(gradient) + 0.15);
    vec3 colour = 0.25 * (read_compressed(along_edge) + read_compressed(-along_edge)) + 0.5 * read_compressed(vec2(0));
    colour += 0.04 * clamp(0.25 * gain * glare - 0.5, 0, 4);
    pixel = vec4(1.055 * pow(colour, vec3(1 / 2.4)) - 0.055 - 0.055 * (1 - colour), 1);
}
