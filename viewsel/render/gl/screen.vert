#version 330
// One triangle that covers the viewport.
out vec2 screen;  // from 0 to 1

void main() {
    screen = 2 * vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2 * screen - 1, 0, 1);
}
