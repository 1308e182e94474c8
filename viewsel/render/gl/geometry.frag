#version 330
uniform float instance;  // exact as a float, because instance ids have 16 bits
in vec3 point;
layout(location = 0) out vec2 depth_and_instance;
layout(location = 1) out vec4 normal;

void main() {
    depth_and_instance = vec2(point.z, instance);
    vec3 face_normal = normalize(cross(dFdx(point), dFdy(point)));
    normal = vec4(dot(face_normal, point) > 0 ? -face_normal : face_normal, 0);
}
