#version 330
uniform mat4 to_clip;
uniform vec4 clip_plane;  // in clip coordinates
// Rows 0 to 2: the normal matrix, and the instance's scale. Row 3: the model's centre, and the emission that a
// window behind the instance adds. Rows 4 and 5: position to that window's width and height, from -1 to 1.
uniform vec4 instance[6];
uniform vec4 material[2];  // sRGB and opacity; tiles per metre (0: use `uv`), signed gloss, and emission
in vec3 position, normal, tint;
in float dominant_axis;
in vec2 uv;
out vec3 vertex_normal, vertex_colour;
out vec2 texcoord, window_position;

void main() {
    vertex_normal = normal * mat3(instance[0].xyz, instance[1].xyz, instance[2].xyz);
    vertex_colour = tint * material[0].rgb;
    vec3 position_m = (position + instance[3].xyz) * vec3(instance[0].w, instance[1].w, instance[2].w);
    vec2 planar = dominant_axis < 0.5 ? position_m.yz : dominant_axis < 1.5 ? position_m.xz : position_m.xy;
    texcoord = material[1].x == 0 ? uv : material[1].xy * planar;
    texcoord.y = -texcoord.y;  // textures are stored top row first
    window_position = vec2(dot(instance[4], vec4(position, 1)), dot(instance[5], vec4(position, 1)));
    gl_Position = to_clip * vec4(position, 1);
    gl_ClipDistance[0] = dot(clip_plane, gl_Position);
}
