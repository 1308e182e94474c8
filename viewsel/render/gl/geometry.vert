#version 330
uniform mat4 to_clip, to_camera;
in vec3 position;
out vec3 point;

void main() {
    point = (to_camera * vec4(position, 1)).xyz;
    gl_Position = to_clip * vec4(position, 1);
}
