#version 330
// Writes the G-buffer, which gbuffer.frag decodes.
uniform sampler2D base_texture;
uniform vec4 instance[6], material[2];
uniform float handedness;  // -1 for the reflected camera of a mirror
in vec3 vertex_normal, vertex_colour;
in vec2 texcoord, window_position;
layout(location = 0) out vec4 albedo_and_emission;
layout(location = 1) out vec4 normal_and_gloss;

void main() {
    float side = gl_FrontFacing ? -handedness : handedness;
    vec3 normal = vertex_normal * (side * inversesqrt(dot(vertex_normal, vertex_normal) + 1e-20));
    float backlight = instance[3].w * clamp(3.2 - 3 * max(abs(window_position.x), abs(window_position.y)), 0, 1);
    float emission = sqrt((material[1].w + backlight) / 8);
    // A transparent material is blended into the albedo, and leaves the rest of the G-buffer unchanged.
    bool is_opaque = material[0].a == 1;
    albedo_and_emission = vec4(texture(base_texture, texcoord).rgb * vertex_colour, is_opaque ? emission : material[0].a);
    normal_and_gloss = is_opaque ? 0.5 + 0.5 * vec4(normal, material[1].z) : vec4(0);
}
